"""The three commands as users run them, on the simulated room's lessons."""

import json
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import ExifTags, Image

from tests.toddle.media_files import pixels, silence, spaced, word, write_sound, write_video
from toddle.room.teacher import NAMES, write_lessons

TODDLE = [sys.executable, "-m", "toddle"]
BUILTIN = "--senses=builtin"


def toddle(*arguments, status=0):
    done = subprocess.run([*TODDLE, *map(str, arguments)], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def ask(brain, *paths):
    return [
        json.loads(line) for line in toddle("ask", *paths, "--brain", brain, "--json").stdout.splitlines()
    ]


def rows(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    write_lessons(home / "lessons", rounds=8)
    write_lessons(home / "exam", rounds=3, exam=True)
    (home / "lessons/.DS_Store").write_bytes(b"\0")
    write_sound(home / "lessons/apple/[red]hush.wav", silence(1))
    return home


@pytest.fixture(scope="module")
def taught(home):
    return toddle("teach", home / "lessons", "--brain", home / "brain", "--log", home / "log.jsonl", BUILTIN)


@pytest.fixture
def brain(home, taught):
    return home / "brain"


def test_teach_tells_what_it_did(home, taught):
    assert "48 learned, 0 not learned" in taught.stdout
    for told in (".DS_Store", "[red]hush.wav", "only lessons' crops and word clips"):
        assert told in taught.stderr
    log = rows(home / "log.jsonl")
    assert sorted(row["scene"] for row in log) == sorted(NAMES * 8)
    assert (log[0]["heard"], log[0]["seen"]) == (None, None)
    assert f"Concepts: {log[-1]['concepts']}" in taught.stdout


def test_exam_scores_unseen_takes_and_poses(home, brain):
    marks = json.loads(toddle("exam", home / "exam", "--brain", brain, "--json").stdout)
    assert (marks["words"], marks["pictures"], marks["chance"]) == (18, 18, 1 / 6)
    assert marks["picking"] > 0.8
    assert (
        f"Picking: {marks['picking']:.1%} (chance 16.7%)"
        in toddle("exam", home / "exam", "--brain", brain).stdout
    )


def test_ask_answers_each_path_on_its_own_and_writes_nothing(home, brain):
    before = snapshot(brain)
    paths = [f"{home}/exam/./banana/", *map(str, sorted(home.glob("exam/*/00.*")))]
    answers = ask(brain, *paths)
    assert [answer["input"] for answer in answers] == paths
    assert ask(brain, *paths[::-1]) == answers[::-1]
    assert all(sum(answer["beliefs"].values()) <= 1 for answer in answers)
    banana = {answer["concept"] for answer in answers if "banana" in answer["input"]}
    assert len(banana) == 1
    assert None not in banana
    assert snapshot(brain) == before


def test_a_silent_recording_is_unknown(home, brain):
    (answer,) = ask(brain, home / "lessons/apple/[red]hush.wav")
    assert (answer["concept"], answer["beliefs"], answer["action"]) == (None, {}, None)


def test_other_encodings_get_the_same_answer(home, brain, tmp_path):
    clean, samples = home / "exam/banana/00.jpg", word("banana", 12)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    with Image.open(clean) as picture:
        picture.resize((2000, 1500)).rotate(90, expand=True).save(tmp_path / "turned.JPG", exif=exif)
        picture.convert("RGBA").save(tmp_path / "банан.png")
    write_sound(tmp_path / "quiet.wav", samples, "pcm_f32le", 48_000, (1e-4, -1e-4))
    write_sound(tmp_path / "many.mp3", spaced([samples] * 4, 1.5), "libmp3lame", 44_100)
    write_sound(tmp_path / "padded.m4a", np.pad(samples, 48_000), "aac", 44_100)
    write_video(
        tmp_path / "phone.MOV", [pixels(clean.read_bytes())] * 17, np.pad(samples, 8000), rotation=-90
    )
    expected, *answers = ask(brain, clean, *tmp_path.iterdir())
    assert expected["concept"] is not None
    assert [answer["input"] for answer in answers if answer["concept"] != expected["concept"]] == []


def test_a_damaged_file_stops_teaching_before_it_starts(home, brain, tmp_path):
    lessons = shutil.copytree(home / "exam", tmp_path / "lessons")
    damaged = lessons / "teapot/02.jpg"
    damaged.write_bytes(damaged.read_bytes()[:2000])
    before = snapshot(brain)
    for folder in (brain, tmp_path / "newborn"):
        assert str(damaged) in toddle("teach", lessons, "--brain", folder, status=1).stderr
    assert snapshot(brain) == before
    assert not (tmp_path / "newborn").exists()


@pytest.mark.parametrize("command", ["ask", "exam"])
def test_a_missing_brain_is_refused(home, tmp_path, command):
    assert "nobody" in toddle(command, home / "exam", "--brain", tmp_path / "nobody", status=1).stderr
    assert not (tmp_path / "nobody").exists()


def test_a_frozen_brain_is_scored_and_learns_nothing(home, brain, tmp_path):
    before = snapshot(brain)
    done = toddle("teach", home / "exam", "--brain", brain, "--frozen", "--log", tmp_path / "log.jsonl")
    assert "0 learned, 18 not learned" in done.stdout
    assert sum(row["heard"] == row["seen"] is not None for row in rows(tmp_path / "log.jsonl")) > 12
    assert snapshot(brain) == before


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGINT to one process")
def test_ctrl_c_keeps_what_was_learned(home, tmp_path):
    (tmp_path / "lessons").mkdir()
    for copy in range(10):
        (tmp_path / "lessons" / str(copy)).symlink_to(home / "exam")
    log = tmp_path / "log.jsonl"
    command = [*TODDLE, "teach", tmp_path / "lessons", "--brain", tmp_path / "brain", "--log", log, BUILTIN]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as teacher:
        while teacher.poll() is None and not (log.exists() and log.read_text().count("\n") > 2):
            time.sleep(0.01)
        teacher.send_signal(signal.SIGINT)
        assert "What was learned is kept" in teacher.communicate()[1]
    assert teacher.returncode == 130
    assert len(rows(log)) < 180
    first = rows(log)[0]
    assert ask(tmp_path / "brain", tmp_path / "lessons" / first["scene"])[0]["concept"] is not None


def test_offline_with_no_encoders_cached_the_error_names_the_builtin_senses(home, tmp_path):
    done = toddle("teach", home / "exam", "--brain", tmp_path / "brain", "--senses=pretrained", status=1)
    assert "--senses builtin" in done.stderr
    assert not (tmp_path / "brain").exists()
