import json
import signal
import time

import pytest

from tests.toddle.live.processes import read_until, started, still_running, toddle
from toddle.room import teacher


def brain_in(folder, *arguments):
    return started("brain", "--brain", folder, "--senses", "builtin", "--hub", "127.0.0.1:0", *arguments)


def address_of(brain):
    return read_until(brain, "Ready").split()[-1]


def picking(exam, folder):
    result = toddle("exam", exam, "--brain", folder, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["picking"]


def test_streamed_lessons_teach_as_well_as_teach_does(tmp_path):
    lessons = teacher.write_lessons(tmp_path / "lessons", rounds=5)
    exam = teacher.write_lessons(tmp_path / "exam", rounds=3, exam=True)
    with brain_in(tmp_path / "streamed", "--log", tmp_path / "log.jsonl") as brain:
        robot = toddle("onboard", "--lessons", lessons, "--speed", "inf", "--hub", address_of(brain))
        assert "Lessons: 30 learned, 0 not learned" in robot.stdout, robot.stderr
        for _ in range(30):
            read_until(brain, "Learned")
    assert brain.returncode == 0
    assert len((tmp_path / "log.jsonl").read_text().splitlines()) == 30
    assert toddle("teach", lessons, "--brain", tmp_path / "taught", "--senses", "builtin").returncode == 0
    streamed = picking(exam, tmp_path / "streamed")
    assert streamed > 0.7
    assert streamed == pytest.approx(picking(exam, tmp_path / "taught"), abs=0.03)


@pytest.mark.parametrize("moment", ["Starting", "Ready"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_is_left_behind(tmp_path, ending, moment):
    with brain_in(tmp_path / "brain", "hub", "concepts") as brain:
        read_until(brain, moment)
        children = brain.children()
        assert len(children) == 2
        brain.send_signal(ending)
        assert "Traceback" not in brain.stdout.read()
        assert brain.wait() == (-ending if ending == signal.SIGKILL else 0)
    deadline_s = time.monotonic() + 20 * (ending == signal.SIGKILL)
    while still_running(children):
        assert time.monotonic() < deadline_s
        time.sleep(0.01)


def test_a_worker_joins_a_hub_that_runs_elsewhere(tmp_path):
    with brain_in(tmp_path / "brain", "hub") as hub:
        address = address_of(hub)
        assert not (tmp_path / "brain").exists()
        with brain_in(tmp_path / "brain", "sight", "--hub", address) as sight:
            assert address_of(sight) == address


def test_one_hub_serves_two_robots_but_a_folder_only_one_brain(tmp_path):
    beat = tmp_path / "beat"
    with brain_in(tmp_path / "first", "hub", "concepts") as first:
        address = address_of(first)
        record = (tmp_path / "first" / "brain.json").read_bytes()
        again = toddle(
            "brain", "--brain", tmp_path / "first", "--hub", address, "--set", "hearing.pause_s=0.5"
        )
        assert (again.returncode, "already teaching" in again.stderr) == (1, True)
        assert (tmp_path / "first" / "brain.json").read_bytes() == record
        with brain_in(tmp_path / "twin", "concepts", "--hub", address) as twin:
            read_until(twin, "already has a worker called 'concepts'")
            assert twin.wait() == 1
        with brain_in(
            tmp_path / "rex", "concepts", "--hub", address, "--robot", "rex", "--heartbeat", beat
        ) as rex:
            read_until(rex, "Ready for the robot rex")
            while beat.stat().st_mtime == 0:
                time.sleep(0.05)


def test_one_command_serves_several_robots_each_with_a_brain_of_its_own(tmp_path):
    lessons, brains, beat = (
        teacher.write_lessons(tmp_path / "lessons", rounds=1),
        tmp_path / "brains",
        tmp_path / "beat",
    )
    with brain_in(
        brains, "--robot=ada", "--robot=rex", "--log", tmp_path / "log.jsonl", "--heartbeat", beat
    ) as brain:
        address = read_until(brain, "Ready for the robot rex").split()[-1]
        toddle("onboard", "--lessons", lessons, "--speed", "inf", "--hub", address, "--robot", "rex")
        for _ in range(6):
            read_until(brain, "rex: Learned")
        while beat.stat().st_mtime == 0:
            time.sleep(0.05)
        children = brain.children()
    assert (len(children), still_running(children)) == (11, [])
    assert [(tmp_path / f"log-{name}.jsonl").read_text().count("\n") for name in ("ada", "rex")] == [0, 6]
    assert "is one brain" in toddle("brain", "--brain", brains / "ada", "--robot=a", "--robot=b").stderr
    assert "need --brain" in toddle("brain", "--robot=a", "--robot=b").stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["smell"], "no worker 'smell'"),
        (["--hub", "nonsense"], "HOST:PORT"),
        (["--robot", ""], "cannot name"),
    ],
)
def test_a_mistake_makes_no_brain(tmp_path, arguments, cause):
    result = toddle("brain", "--brain", tmp_path / "brain", *arguments)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert cause in result.stderr
    assert not (tmp_path / "brain").exists()
