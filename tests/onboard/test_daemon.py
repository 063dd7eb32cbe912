import asyncio

import pytest

from bus.address import ANY_FREE_PORT
from bus.connection import Connection
from bus.hub import Hub
from onboard.clock import MonotonicClock
from onboard.config import RobotConfig
from onboard.daemon import Daemon
from onboard.drivers.simulated import SimulatedBody
from protocols.robot import Cue, Hold, Instruction
from tests.wire import Heard, RawClient, on_loop, until


class BrokenSensor:
    async def run(self, intake, clock):
        raise OSError("unplugged")


@on_loop
async def test_a_client_written_from_the_protocol_page_drives_the_robot_and_a_crash_stops_it():
    body = SimulatedBody({"body": ["left"]})
    with Hub(ANY_FREE_PORT) as hub, RawClient(hub.address, "teacher", ["status", "cue", "ack"]) as teacher:
        daemon = Daemon(RobotConfig(hub=hub.address), MonotonicClock(), speaker=None, body=body)
        with pytest.raises(OSError, match="unplugged"), daemon:
            version, robot, sender, _, status = await teacher.receive("toddle/status")
            assert (version, robot, sender) == (1, "toddle", status["boot"])
            assert status["actions"] == {"body": ["left"]}
            stamp = {"boot": status["boot"], "t_s": status["t_s"], "expires_s": status["t_s"] + 30}
            for sequence, signal in enumerate(
                [{"type": "arm", "on": True}, {"type": "impose", "name": "left"}]
            ):
                teacher.send("instruction", {**stamp, "signal": signal}, sequence)
                assert (await teacher.receive("toddle/cue"))[4]["signal"].items() >= signal.items()
                ack = (await teacher.receive("toddle/ack"))[4]
                assert ack == {"sender": 42, "sequence": sequence, "outcome": "done"}
            assert body.doing == {"body": "left"}
            await daemon.sense([BrokenSensor()])
        assert body.doing == {}


@on_loop
async def test_a_held_key_lets_go_when_its_sender_leaves():
    cues = Heard()
    with (
        Hub(ANY_FREE_PORT) as hub,
        Connection(hub.address, role="watcher", name="w", hears=[Cue], on_message=cues) as watcher,
        Daemon(RobotConfig(hub=hub.address), MonotonicClock(), speaker=None, body=None) as daemon,
    ):
        with Connection(hub.address, role="teacher", name="t") as teacher:
            await asyncio.gather(
                teacher.joined(["onboard"]), watcher.joined(), daemon.connection.joined("tw")
            )
            hold = Instruction(boot=daemon.robot.boot, t_s=0, expires_s=99, signal=Hold(key="teach"))
            assert await teacher.command(hold) == "done"
        await until(lambda: [cue.signal.key for cue in cues] == ["teach", ""])
