import asyncio

import cv2
import numpy as np
import pytest

from bus.address import ANY_FREE_PORT
from bus.connection import Connection
from bus.hub import Hub
from onboard.clock import MonotonicClock
from onboard.config import Device, FileMicrophoneConfig, OpenCvCameraConfig, RobotConfig
from onboard.daemon import Daemon, serve
from onboard.drivers import open_devices
from onboard.drivers.simulated import SimulatedBody
from protocols.robot import Audio, Cue, Frame, Hold, Instruction
from tests.onboard.drivers.test_files import write_tone
from tests.onboard.rigs import Cable, NetworkCamera, jpeg_of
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


@on_loop
async def test_on_a_slow_link_video_gives_way_and_sound_arrives_whole(tmp_path):
    noise = cv2.resize(np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8), (320, 240))
    write_tone(tmp_path / "a.wav", 16_000, 1)
    heard = Heard()
    with (
        NetworkCamera(jpeg_of(noise)) as server,
        Hub(ANY_FREE_PORT) as hub,
        Cable(hub.address) as cable,
        Connection(hub.address, role="watcher", name="w", hears=[Audio, Frame], on_message=heard),
    ):
        config = RobotConfig(
            hub=cable.address,
            camera=OpenCvCameraConfig(device=Device(server.url)),
            microphone=FileMicrophoneConfig(path=tmp_path / "a.wav", repeat=True),
        )
        robot = asyncio.create_task(serve(config, open_devices(config)))
        await until(lambda: heard.of(Frame))
        best = len(heard.of(Frame)[0].jpeg)
        cable.bytes_per_s = 40_000 + 3 * best
        await until(lambda: len(heard.of(Frame)[-1].jpeg) < 0.6 * best)
        frame, blocks = heard.of(Frame)[-1], heard.of(Audio)
        assert blocks[-1].t_s > frame.t_s  # Sound has overtaken the picture.
        assert [block.t_s for block in blocks[1:]] == pytest.approx([block.end_s for block in blocks[:-1]])
        cable.bytes_per_s = float("inf")
        await until(lambda: len(heard.of(Frame)[-1].jpeg) > 0.7 * best)
        robot.cancel()
        await asyncio.wait([robot])
