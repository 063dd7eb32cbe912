import asyncio
import socket
import subprocess

import numpy as np
import pytest

from bus.address import ANY_FREE_PORT
from bus.hub import Hub
from tests.onboard.conftest import sound_server  # noqa: F401
from tests.onboard.firmware import Roomba
from tests.onboard.rigs import NetworkCamera, example_body, jpeg_of
from tests.toddle.commands.test_onboard import with_only_the_robots_requirements
from tests.wire import on_loop


async def doctor(folder, toml, hub):
    (folder / "robot.toml").write_text(toml)
    command = [*with_only_the_robots_requirements(), "doctor", folder / "robot.toml", "--hub", hub]
    result = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    assert result.stderr == ""
    return result.returncode, result.stdout


@pytest.mark.usefixtures("sound_server")
@on_loop
async def test_a_healthy_robot_passes_and_does_not_move(tmp_path):
    with (
        Hub(ANY_FREE_PORT) as hub,
        NetworkCamera(jpeg_of(np.zeros((48, 64, 3), np.uint8))) as camera,
        Roomba(tmp_path / "tty") as firmware,
    ):
        toml = f"""camera = {{ kind = "opencv", device = "{camera.url}" }}
            microphone.kind = "portaudio"
            speaker.kind = "portaudio"
            {example_body("irobot", firmware.port)}"""
        status, output = await doctor(tmp_path, toml, hub.address)
    assert status == 0, output
    for words in (
        "Microphones:\n  other\n",
        "64×48 MJPG, measured at",
        "-18 dBFS",
        "bump.left 0",
        "admits toddle",
    ):
        assert words in output
    assert len(firmware.changes) == 1


@on_loop
async def test_each_failure_is_named_with_its_fix(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        toml = f"""camera = {{ kind = "opencv", device = "video9" }}
            microphone = {{ kind = "file", path = "gone.wav" }}
            {example_body("irobot", tmp_path / "tty")}"""
        status, output = await doctor(tmp_path, toml, f"127.0.0.1:{deaf.getsockname()[1]}")
    failures = [line for line in output.splitlines() if "FAIL" in line]
    fixes = ["Plug it in", "gone.wav: No such file", "Plug the body in", "Run `toddle brain"]
    assert (status, [fix in line for fix, line in zip(fixes, failures, strict=True)]) == (1, [True] * 4)


@on_loop
async def test_a_hubs_refusal_is_explained(tmp_path, monkeypatch):
    monkeypatch.setenv("TODDLE_KEYS", str(tmp_path / "hub"))
    with Hub(ANY_FREE_PORT, locked=True) as hub:
        monkeypatch.setenv("TODDLE_KEYS", str(tmp_path / "robot"))
        status, output = await doctor(tmp_path, "", hub.address)
    assert (status, "needs a key" in output, "toddle pair add" in output) == (1, True, True)
