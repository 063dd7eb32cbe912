import asyncio
import re
import signal
from itertools import cycle
from urllib.request import urlopen

import numpy as np
import pytest

from bus.address import ANY_FREE_PORT
from bus.connection import Connection
from protocols.mind import Lesson, Utterance
from protocols.robot import Audio, Frame, Performed, Status
from tests.onboard.conftest import sound_server  # noqa: F401
from tests.onboard.firmware import Arduino
from tests.onboard.rigs import NetworkCamera, Sent, example_body
from tests.toddle.live.processes import read_until, started, still_running, toddle
from tests.wire import on_loop, until
from toddle.room import teacher
from toddle.room.camera import Pose, photograph

TOYS = ("apple", "banana")
MOST_ROUNDS = 8


def view_of(toy, size=0.7):
    """With no toy, the same room and light, empty."""
    pose = Pose(tilt_deg=0, turn_deg=0, size=size, centre=(0.5 if toy else 9, 0.5))
    return photograph(toy or TOYS[0], pose, np.random.default_rng(0))


@on_loop
async def test_with_the_real_drivers_it_learns_hands_free_speaks_and_ignores_itself(tmp_path, request):
    room = request.getfixturevalue("sound_server")
    words = [
        (name, showing.sound[:, None])
        for name, showing in teacher.lessons(rounds=MOST_ROUNDS)
        if name in TOYS
    ]
    sent = Sent()

    async def show(view):
        camera.jpeg, frames = view, len(sent.of(Frame))
        await until(lambda: len(sent.of(Frame)) > frames + 5)

    def is_quiet():
        return not any(block.playback for block in sent.of(Audio)[-5:])

    with NetworkCamera(view_of(None), rate_hz=10) as camera, Arduino(tmp_path / "tty") as firmware:
        (tmp_path / "robot.toml").write_text(
            f"""camera = {{ kind = "opencv", device = "{camera.url}" }}
            microphone.kind = "portaudio"
            speaker.kind = "portaudio"
            {example_body("arduino", firmware.port)}"""
        )
        options = (
            "--brain",
            tmp_path / "brain",
            "--senses",
            "builtin",
            "--hub",
            ANY_FREE_PORT,
            "--no-browser",
        )
        with started("run", tmp_path / "robot.toml", *options) as run:
            address = read_until(run, "Ready").split()[-1]
            with urlopen(re.sub(r"/\?.*", "/healthz", read_until(run, "Monitor: ").split()[-1])) as page:
                assert page.status == 200
            hears = [Audio, Frame, Status, Lesson, Utterance, Performed]
            with Connection(address, role="watcher", name="w", hears=hears, on_message=sent):
                await until(lambda: sent.of(Audio) and len(sent.of(Frame)) > 15)
                for size, (name, sound) in zip(cycle([0.7, 0.65, 0.75]), words):
                    await show(view_of(name, size))
                    await until(is_quiet)
                    await asyncio.to_thread(room.play, sound)
                    await show(view_of(name, size))
                    await show(view_of(None))
                    if any(lesson.concepts >= len(TOYS) for lesson in sent.of(Lesson)):
                        break
                assert sent.of(Lesson)[-1].concepts == len(TOYS)

                taught_s, names = sent.of(Status)[-1].t_s, []
                for toy in TOYS:
                    said = len(sent.of(Performed))
                    await show(view_of(toy, 0.68))
                    await until(lambda: any(p.effector == "voice" for p in sent.of(Performed)[said:]))  # noqa: B023
                    await until(lambda: not is_quiet())
                    await until(is_quiet)
                    names.append([p.name for p in sent.of(Performed) if p.effector == "voice"][-1])
                    await show(view_of(None))
                assert len(set(names)) == len(TOYS)
                own = b"".join(
                    block.pcm for block in sent.of(Audio) if block.t_s > taught_s and block.playback
                )
                assert np.frombuffer(own, "<i2").max() > 2000  # The microphone did hear it.
                assert not [m for m in (*sent.of(Utterance), *sent.of(Lesson)) if m.t_s > taught_s]

            family = [run, *run.children(recursive=True)]
            run.send_signal(signal.SIGINT)
            output = run.stdout.read()
            assert (run.wait(), "Traceback" in output, still_running(family)) == (0, False, []), output
        assert len(firmware.changes) == 1  # It was never armed.


@pytest.mark.parametrize(("toml", "cause"), [("nmae = 'rex'", "`nmae`"), ("body.kind = 'irobot'", "`port`")])
def test_a_mistake_is_one_line_and_makes_no_brain(tmp_path, toml, cause):
    (tmp_path / "robot.toml").write_text(toml)
    result = toddle("run", tmp_path / "robot.toml", "--brain", tmp_path / "brain")
    assert (result.returncode, result.stderr.count("\n"), cause in result.stderr) == (1, 1, True)
    assert not (tmp_path / "brain").exists()
