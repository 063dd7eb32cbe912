import asyncio
import os
import sys
import wave
from importlib.metadata import distribution, packages_distributions
from pathlib import Path

import cv2
import numpy as np
import pytest
from packaging.requirements import Requirement

from bus.address import ANY_FREE_PORT
from bus.connection import Connection
from bus.hub import Hub
from protocols.robot import Action, Audio, Frame, Performed
from tests.toddle.live.processes import started, toddle
from tests.wire import Heard, on_loop, until

REQUIREMENTS = Path(__file__).parents[3] / "deploy" / "onboard-requirements.txt"
CONFIG = """
[camera]
kind = "file"
path = "view.png"
[microphone]
kind = "file"
path = "sound.wav"
repeat = true
[speaker]
kind = "file"
folder = "said"
[body]
kind = "simulated"
"""


def installed_by(lines):
    for requirement in map(Requirement, lines):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            yield distribution(requirement.name).name
            yield from installed_by(distribution(requirement.name).requires or ())


def with_only_the_robots_requirements():
    """The command in TODDLE_ROBOT_VENV, or else here with Toddle's other dependencies hidden."""
    if venv := os.environ.get("TODDLE_ROBOT_VENV"):
        return [str(Path(venv, "bin", "toddle"))]
    lines = filter(None, (line.partition("#")[0] for line in REQUIREMENTS.read_text().splitlines()))
    allowed = {"toddle", "PyAudio", *installed_by(lines)}
    hidden = [module for module, homes in packages_distributions().items() if not allowed & set(homes)]
    assert {"numba", "scipy", "av"} <= set(hidden)
    program = f"import sys; sys.modules.update(dict.fromkeys({hidden})); from toddle.cli import main; main()"
    return [sys.executable, "-c", program]


@on_loop
async def test_a_robot_of_files_senses_and_speaks_with_only_the_robots_requirements(tmp_path):
    cv2.imwrite(str(tmp_path / "view.png"), np.zeros((48, 64, 3), np.uint8))
    with wave.open(str(tmp_path / "sound.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(16_000))
    (tmp_path / "robot.toml").write_text(CONFIG)
    heard = Heard()
    hears = [Audio, Frame, Performed]
    with (
        Hub(ANY_FREE_PORT) as hub,
        Connection(
            hub.address, role="associator", name="a", robot="rex", hears=hears, on_message=heard
        ) as brain,
        started(
            *("onboard", tmp_path / "robot.toml", "--hub", hub.address, "--robot", "rex"),
            python=with_only_the_robots_requirements(),
        ) as robot,
    ):
        await until(lambda: heard.of(Audio) and heard.of(Frame))
        stamp = {"boot": heard[-1].boot, "t_s": heard[-1].t_s, "expires_s": heard[-1].t_s + 30}
        speech = Action(**stamp, effector="voice", name="3", cause="seen", pcm=b"ab" * 1600)
        assert await brain.command(speech) == "done"
        await until(lambda: any(block.playback for block in heard.of(Audio)))
        await until(lambda: not heard.of(Audio)[-1].playback)
        assert len(heard.of(Performed)) == 1
        robot.terminate()
        assert await asyncio.to_thread(robot.wait) == 0
    with wave.open(str(tmp_path / "said" / "said-00001.wav")) as file:
        assert file.readframes(9999) == speech.pcm


def test_lessons_need_a_full_install(tmp_path):
    with started("onboard", "--lessons", tmp_path, python=with_only_the_robots_requirements()) as robot:
        assert "needs a full install" in robot.stdout.read()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.toml"], "missing.toml: No such file"),
        (["--lessons", "missing", "--speed", "0"], "--speed"),
        (["--lessons", "missing", "--hub", "nonsense"], "HOST:PORT"),
        (["--lessons", "missing", "--robot", "a/b"], "cannot name a robot"),
    ],
)
def test_a_mistake_is_one_line_and_status_1(arguments, cause):
    result = toddle("onboard", *arguments)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert cause in result.stderr
