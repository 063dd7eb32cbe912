import asyncio
import time

import pytest
import zmq

from bus.address import ANY_FREE_PORT
from bus.connection import Connection
from bus.hub import Hub
from bus.keys import Grant, public_key
from protocols.codec import ProtocolError
from protocols.mind import Lesson
from protocols.robot import Frame, Touch
from tests.wire import Heard, RawClient, on_loop, until

TOUCH = Touch(boot=1, t_s=0.0, values={})
LESSON = Lesson(boot=1, t_s=0.0, learned=True)


def locked_hub(computer):
    computer("hub")
    return Hub(ANY_FREE_PORT, locked=True)


def pair(computer, hub, kind, robot="toddle"):
    ticket = computer("hub").enrol(Grant(kind, kind, robot), hub.address)
    computer("guest").keep(ticket)
    return ticket


def curve(ticket):
    keys = {"serverkey": ticket.hub_key, "secretkey": ticket.secret, "publickey": public_key(ticket.secret)}
    return {f"curve_{name}": key.encode() for name, key in keys.items()}


@on_loop
async def test_a_paired_robot_and_the_hubs_own_computer_need_only_the_address(computer):
    heard = Heard()
    with (
        locked_hub(computer) as hub,
        Connection(hub.address, role="worker", name="sight", hears=[Frame], on_message=heard) as sight,
    ):
        await sight.joined()
        pair(computer, hub, "robot")
        with Connection(hub.address, role="robot", name="onboard") as robot:
            await robot.joined(["sight.video"])
            robot.publish(Frame(boot=1, t_s=0.0, jpeg=b"picture"))
            await until(lambda: heard)
    assert heard[0].jpeg == b"picture"


@pytest.mark.parametrize(
    ("kind", "role", "robot", "cause"),
    [
        ("watcher", "teacher", "toddle", "paired as a watcher"),
        ("watcher", "associator", "toddle", "paired as a watcher"),
        ("teacher", "worker", "toddle", "paired as a teacher"),
        ("robot", "watcher", "toddle", "paired as a robot"),
        ("brain", "robot", "toddle", "paired as a brain"),
        ("robot", "robot", "rex", "for the robot toddle, not for rex"),
        ("watcher", "watcher", "rex", "for the robot toddle, not for rex"),
    ],
)
@on_loop
async def test_a_key_is_held_to_its_role_and_robot(computer, kind, role, robot, cause):
    with locked_hub(computer) as hub:
        pair(computer, hub, kind)
        with (
            Connection(hub.address, role=role, name="guest", robot=robot) as guest,
            pytest.raises(ProtocolError, match=cause),
        ):
            await guest.joined()


@on_loop
async def test_of_several_keys_the_one_that_fits_is_used(computer):
    with locked_hub(computer) as hub:
        computer("guest").admit_owner(hub.address)  # The guest has once run a hub of its own.
        for kind in ("watcher", "robot", "teacher"):
            pair(computer, hub, kind)
        for role in ("watcher", "robot", "teacher"):
            with Connection(hub.address, role=role, name=role) as guest:
                await guest.joined([role])
        assert hub.counts["refused"] == 0


@on_loop
async def test_a_stranger_is_told_why_and_gets_in_once_paired(computer):
    with locked_hub(computer) as hub:
        guest = computer("guest")
        with Connection(hub.address, role="robot", name="onboard") as robot:
            await until(lambda: "has none" in robot.refusal)
            guest.keep(computer("elsewhere").enrol(Grant("pi", "robot", "toddle"), hub.address))
            computer("guest")
            await until(lambda: "not a hub with which" in robot.refusal)
            pair(computer, hub, "robot")
            await until(lambda: robot.is_up)
            assert robot.refusal == ""


@on_loop
async def test_knowing_the_hubs_key_is_not_enough(computer):
    with locked_hub(computer) as hub:
        ticket = pair(computer, hub, "watcher")
        public, secret = zmq.curve_keypair()
        keys = curve(ticket) | {"curve_publickey": public, "curve_secretkey": secret}
        with RawClient(hub.address, "watcher", **keys) as stranger:
            await until(lambda: hub.counts["refused"])
            assert not stranger.socket.poll(50)


@on_loop
async def test_a_guessable_routing_id_is_refused(computer):
    with locked_hub(computer) as hub:
        ticket = pair(computer, hub, "watcher")
        with RawClient(hub.address, "watcher", **curve(ticket)) as careless:
            assert "routing id" in (await careless.receive("refused"))["why"]


@on_loop
async def test_revoking_cuts_both_ways_even_for_a_client_that_stays(computer):
    heard = Heard()
    with (
        locked_hub(computer) as hub,
        Connection(hub.address, role="worker", name="brain", hears=[Touch], on_message=heard) as brain,
    ):
        await brain.joined()
        keys = curve(pair(computer, hub, "robot"))
        with RawClient(hub.address, "robot", ["lesson"], routing_id=b"r" * 16, **keys) as robot:
            await robot.receive("roster")
            robot.send("touch", {"boot": 1, "t_s": 0.0, "values": {}})
            await until(lambda: heard)
            assert computer("hub").revoke("robot")
            await asyncio.sleep(
                0.9
            )  # The hub's timer is on this loop, so load cannot make it later than this.
            robot.send("touch", {"boot": 1, "t_s": 1.0, "values": {}})
            brain.publish(LESSON)
            assert "revoked" in (await robot.receive("refused", "toddle/lesson"))["why"]
            deadline_s = time.monotonic() + 0.3
            while time.monotonic() < deadline_s:
                await asyncio.sleep(0.01)
                assert not (robot.socket.poll(0) and robot.socket.recv().startswith(b"toddle/"))
    assert heard == [TOUCH]


@on_loop
async def test_a_revoked_connection_says_why_without_showing_a_key(computer, caplog):
    with locked_hub(computer) as hub:
        ticket = pair(computer, hub, "teacher")
        with Connection(hub.address, role="teacher", name="laptop") as laptop:
            await laptop.joined()
            computer("hub").revoke("teacher")
            computer("guest")
            await until(lambda: "does not know this computer's key" in laptop.refusal)
            assert not laptop.is_up
    assert "this key has been revoked" in caplog.text
    assert ticket.secret not in caplog.text + repr(ticket)


@on_loop
async def test_clients_come_back_to_a_locked_hub_that_restarts(computer):
    hub = locked_hub(computer)
    with Connection(hub.address, role="worker", name="worker") as worker:
        with hub:
            await worker.joined()
        with Hub(hub.address, locked=True), Connection(hub.address, role="watcher", name="late") as late:
            await late.joined(["worker"])
