import asyncio
import subprocess
import sys

import pytest

from bus.address import ANY_FREE_PORT
from bus.connection import Connection
from bus.hub import Hub
from protocols.codec import ProtocolError
from protocols.errors import ToddleError
from protocols.mind import Applied
from protocols.robot import Action, Audio, Touch
from protocols.topics import MAX_FRAME_BYTES
from tests.wire import Heard, RawClient, on_loop, until

TOUCH = {"boot": 1, "t_s": 0.0, "values": {}}
ACTION = {"boot": 1, "t_s": 0.0, "effector": "body", "name": "left", "cause": "test", "expires_s": 9.0}


def watcher(hub, hears, heard, **options):
    return Connection(hub.address, role="watcher", name="watcher", hears=hears, on_message=heard, **options)


@pytest.mark.parametrize(
    ("role", "robot", "topic", "body"),
    [
        ("watcher", "toddle", "action", ACTION),
        ("teacher", "toddle", "action", ACTION),
        ("worker", "toddle", "action", ACTION),
        ("worker", "toddle", "touch", TOUCH),
        ("robot", "other", "touch", TOUCH),
    ],
)
@on_loop
async def test_a_sender_is_held_to_its_role_and_its_robot(role, robot, topic, body):
    heard = Heard()
    with (
        Hub(ANY_FREE_PORT) as hub,
        watcher(hub, [Action, Touch], heard) as listener,
        RawClient(hub.address, role, robot=robot) as sender,
        RawClient(hub.address, "robot") as rightful,
    ):
        await asyncio.gather(listener.joined(), sender.receive("roster"), rightful.receive("roster"))
        sender.send(topic, body, robot="toddle")
        assert "may not send" in (await sender.receive("refused"))["why"]
        rightful.send("touch", {**TOUCH, "t_s": 1.0})
        await until(lambda: heard)
        assert heard == [Touch(boot=1, t_s=1.0, values={})]
        assert hub.counts["refused"] == 1


@pytest.mark.parametrize(
    ("hello", "cause"),
    [
        ({"role": "robot", "hears": ["revision"]}, "may not hear"),
        ({"role": "watcher", "hears": ["smell"]}, "no topic"),
        ({"role": "watcher", "version": 2}, "version 2"),
        ({"role": "king"}, "role"),
        ({"role": "watcher", "robot": "a:b"}, "robot"),
    ],
)
@on_loop
async def test_a_bad_hello_is_refused_with_its_cause(hello, cause):
    with Hub(ANY_FREE_PORT) as hub, RawClient(hub.address, **hello) as client:
        assert cause in (await client.receive("refused"))["why"]


@on_loop
async def test_a_robot_has_one_of_each_worker():
    with Hub(ANY_FREE_PORT) as hub, Connection(hub.address, role="worker", name="sight") as first:
        await first.joined()
        with (
            Connection(hub.address, role="worker", name="sight", robot="rex") as of_another,
            Connection(hub.address, role="worker", name="sight") as twin,
        ):
            await of_another.joined()
            with pytest.raises(ProtocolError, match="already has a worker"):
                await twin.joined()
            first.close()
            await until(lambda: twin.is_up)


@on_loop
async def test_robots_whose_names_begin_alike_are_kept_apart():
    short, long = Heard(), Heard()
    with (
        Hub(ANY_FREE_PORT) as hub,
        watcher(hub, [Touch], short, robot="rex") as first,
        watcher(hub, [Touch], long, robot="rex2") as second,
        Connection(hub.address, role="robot", name="onboard", robot="rex2") as robot,
    ):
        await asyncio.gather(first.joined(), second.joined(), robot.joined(["watcher"]))
        robot.publish(Touch(**TOUCH))
        await until(lambda: long)
        await asyncio.sleep(0.05)
        assert (short, first.members, first.counts["refused"]) == ([], ["watcher"], 0)


@on_loop
async def test_no_one_hears_their_own_messages():
    own, others = Heard(), Heard()
    with (
        Hub(ANY_FREE_PORT) as hub,
        Connection(hub.address, role="worker", name="a", hears=[Applied], on_message=own) as a,
        Connection(hub.address, role="worker", name="b", hears=[Applied], on_message=others) as b,
    ):
        await a.joined(["b"])
        a.publish(Applied(worker="a", number=1))
        await until(lambda: others)
        b.publish(Applied(worker="b", number=1))
        await until(lambda: own)
        assert [message.worker for message in own + others] == ["b", "a"]


@on_loop
async def test_bad_frames_are_counted_and_the_good_ones_after_them_arrive():
    heard = Heard()
    with (
        Hub(ANY_FREE_PORT) as hub,
        watcher(hub, [Touch], heard) as listener,
        RawClient(hub.address, "robot") as robot,
    ):
        await asyncio.gather(listener.joined(), robot.receive("roster"))
        robot.socket.send_multipart([b"toddle/touch:", b"two", b"more"])
        robot.socket.send(b"no delimiter")
        robot.socket.send(b"toddle/touch:" + bytes(2**20))
        robot.send("touch", {**TOUCH, "t_s": float("nan")})
        robot.send("touch", TOUCH)
        await until(lambda: heard)
        assert heard == [Touch(**TOUCH)]
        assert (hub.counts["refused"], listener.counts["refused"]) == (3, 1)


@on_loop
async def test_a_sender_that_is_cut_off_for_a_huge_frame_joins_again():
    with Hub(ANY_FREE_PORT) as hub, RawClient(hub.address, "robot") as robot:
        await robot.receive("roster")
        robot.socket.send(bytes(MAX_FRAME_BYTES + 1))
        await robot.receive("who")
        assert "raw" in (await robot.receive("roster"))["members"]


@on_loop
async def test_a_frozen_listener_costs_the_others_nothing():
    arrived = []
    with (
        Hub(ANY_FREE_PORT) as hub,
        RawClient(hub.address, "watcher", ["audio"], rcvhwm=1, rcvbuf=4096) as frozen,
        watcher(hub, [Audio], lambda envelope: arrived.append(envelope.sequence)) as listener,
        Connection(hub.address, role="robot", name="onboard") as robot,
    ):
        await asyncio.gather(frozen.receive("roster"), listener.joined(), robot.joined())
        for burst in range(1, 31):
            for _ in range(100):
                robot.publish(Audio(boot=1, t_s=0.0, pcm=bytes(8000)))
            await until(lambda burst=burst: len(arrived) == 100 * burst)
        assert arrived == list(range(3000))
        assert hub.counts["dropped"] > 0


@on_loop
async def test_the_roster_drops_those_who_leave():
    with Hub(ANY_FREE_PORT) as hub, watcher(hub, [], Heard()) as stays:
        with Connection(hub.address, role="teacher", name="teacher"):
            await stays.joined(["teacher"])
        await until(lambda: stays.members == ["watcher"])


@on_loop
async def test_a_port_in_use_is_a_clear_error():
    with Hub(ANY_FREE_PORT) as hub, pytest.raises(ToddleError, match="another brain"):
        Hub(hub.address)


def test_the_hub_survives_a_sender_who_leaves_while_its_queue_is_full():
    """With ZMTP heartbeats on the hub, libzmq aborts the process here."""
    program = """
import time, zmq
from bus import loop
from bus.hub import Hub

async def main():
    with Hub("127.0.0.1:0") as hub:
        sender = zmq.Context().socket(zmq.DEALER)
        sender.sndhwm = 0
        sender.connect("tcp://" + hub.address)
        for _ in range(3000):
            sender.send(bytes(8000))
        time.sleep(0.3)
        sender.context.destroy(linger=0)
        time.sleep(1.2)

loop.run(main())
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
