import asyncio
import time

import pytest

from bus.address import ANY_FREE_PORT
from bus.connection import Connection
from bus.hub import Hub
from protocols.codec import ProtocolError
from protocols.mind import Applied
from protocols.robot import Audio, Frame, Touch
from tests.wire import Heard, RawClient, on_loop, until


def touch(t_s):
    return Touch(boot=1, t_s=t_s, values={})


def frame(t_s):
    return Frame(boot=1, t_s=t_s, jpeg=b"left", right_jpeg=b"right")


def robot_on(hub):
    return Connection(hub.address, role="robot", name="onboard")


def worker_on(hub, hears=(), heard=None, name="worker"):
    return Connection(hub.address, role="worker", name=name, hears=hears, on_message=heard)


@on_loop
async def test_no_first_message_is_lost():
    for _ in range(10):
        heard = Heard()
        with Hub(ANY_FREE_PORT) as hub, robot_on(hub) as robot, worker_on(hub, [Touch], heard):
            await robot.joined(["worker"])
            assert all(robot.publish(touch(t_s)) for t_s in range(100))
            await until(lambda heard=heard: len(heard) == 100)
            assert heard == [touch(t_s) for t_s in range(100)]


@on_loop
async def test_no_last_message_is_lost():
    heard = Heard()
    with Hub(ANY_FREE_PORT) as hub, worker_on(hub, [Touch], heard):
        with robot_on(hub) as robot:
            await robot.joined(["worker"])
            for t_s in range(500):
                robot.publish(touch(t_s))
        time.sleep(0.3)  # so that the hub's beat finds the robot gone before it has read all of these
        await until(lambda: len(heard) == 500)


@on_loop
async def test_after_an_outage_streams_are_fresh():
    heard = Heard()
    hub = Hub(ANY_FREE_PORT)
    with robot_on(hub) as robot, worker_on(hub, [Touch, Frame], heard):
        with hub:
            await robot.joined(["worker", "worker.video"])
            robot.publish(frame(0))  # the hub dies before it can ask for the next
        await until(lambda: not robot.is_up)
        robot.publish(touch(1))
        robot.publish(frame(1))
        with Hub(hub.address):
            await robot.joined(["worker", "worker.video"])
            robot.publish(touch(2))
            robot.publish(frame(2))
            await until(lambda: len(heard) == 2)
            assert [message.t_s for message in heard] == [2, 2]


@on_loop
async def test_an_event_waits_for_the_link():
    heard = Heard()
    with Hub(ANY_FREE_PORT) as hub, worker_on(hub, [Applied], heard) as listener:
        await listener.joined()
        with worker_on(hub, name="sender") as sender:
            for number in range(3):
                sender.publish(Applied(worker="sender", number=number))
            assert not sender.is_up
            await until(lambda: len(heard) == 3)
        assert [message.number for message in heard] == [0, 1, 2]


@on_loop
async def test_a_camera_that_outruns_the_link_sends_its_newest_frame():
    heard = Heard()
    with Hub(ANY_FREE_PORT) as hub, robot_on(hub) as robot, worker_on(hub, [Frame], heard):
        await robot.joined(["worker.video"])
        for t_s in range(50):
            robot.publish(frame(t_s))
        await until(lambda: len(heard) == 2)
        assert heard == [frame(0), frame(49)]
        assert robot.counts["dropped"] == 48


@on_loop
async def test_a_slow_listener_gets_the_newest_frame_while_a_quick_one_gets_all():
    heard = Heard()
    with (
        Hub(ANY_FREE_PORT) as hub,
        robot_on(hub) as robot,
        worker_on(hub, [Frame], heard),
        RawClient(hub.address, "watcher", ["frame"]) as slow,
    ):
        await slow.receive("roster")
        await robot.joined(["worker.video"])
        for t_s in range(20):
            robot.publish(frame(t_s))
            await until(lambda t_s=t_s: len(heard) > t_s)
        assert (await slow.receive("toddle/frame"))[4]["t_s"] == 0
        slow.socket.send(b"next:")
        assert (await slow.receive("toddle/frame"))[4]["t_s"] == 19


@on_loop
async def test_a_flood_does_not_starve_timers():
    arrived, at_timer = [], []
    with (
        Hub(ANY_FREE_PORT) as hub,
        robot_on(hub) as robot,
        worker_on(hub, [Audio], lambda envelope: (arrived.append(0), time.sleep(0.0002))),
    ):
        await robot.joined(["worker"])
        for _ in range(900):
            robot.publish(Audio(boot=1, t_s=0.0, pcm=b""))
        while len(arrived) < 900:
            at_timer.append(len(arrived))
            await asyncio.sleep(0.001)
        assert any(0 < count < 900 for count in at_timer)


@on_loop
async def test_a_message_outside_the_role_is_refused_before_it_is_sent():
    with (
        Hub(ANY_FREE_PORT) as hub,
        worker_on(hub) as worker,
        pytest.raises(ProtocolError, match="may not send"),
    ):
        worker.publish(touch(0))
