import base64
import json
import signal

import pytest
from mcap.reader import make_reader

from benchmarks.ops_common import records
from protocols.robot import Audio, Frame
from tests.toddle.live.processes import read_until, started, toddle
from toddle import care
from toddle.recording.tape import Tape
from toddle.room import teacher


@pytest.fixture(scope="module")
def lived(tmp_path_factory):
    """A folder with a brain that was taught over the bus, and the recording of that."""
    folder = tmp_path_factory.mktemp("lived")
    lessons = teacher.write_lessons(folder / "lessons", rounds=2)
    with started("brain", "--brain", folder / "live", "--senses", "builtin", "--hub", "127.0.0.1:0") as brain:
        address = read_until(brain, "Ready").split()[-1]
        with started("record", folder / "life.mcap", "--hub", address) as recorder:
            read_until(recorder, "Recording")
            assert toddle("onboard", "--lessons", lessons, "--speed", 20, "--hub", address).returncode == 0
            read_until(brain, "onboard has left")
            recorder.send_signal(signal.SIGINT)
            assert recorder.wait() == 0
    return folder


def replay(recording, brain):
    result = toddle("replay", recording, "--brain", brain, "--senses", "builtin")
    assert result.returncode == 0, result.stderr
    return result


def test_each_replay_makes_the_same_brain(lived, tmp_path):
    for name in ("a", "b"):
        assert "Lessons: 12 learned, 0 not" in replay(lived / "life.mcap", tmp_path / name).stdout
    assert records(tmp_path / "a") == records(tmp_path / "b")
    replayed, live = (care.catalogue(brain).cards for brain in (tmp_path / "a", lived / "live"))
    assert sorted(card.met for card in replayed) == sorted(card.met for card in live)
    assert "Lessons: 12 learned, 0 not" in replay(lived / "life.mcap", tmp_path / "a").stdout


def test_a_cut_recording_teaches_what_it_holds_and_says_so(lived, tmp_path):
    whole = (lived / "life.mcap").read_bytes()
    (tmp_path / "cut.mcap").write_bytes(whole[: len(whole) // 2])
    assert "was cut short" in replay(tmp_path / "cut.mcap", tmp_path / "brain").stderr
    assert 4 <= care.catalogue(tmp_path / "brain").revision <= 8


def test_the_export_has_foxgloves_schemas_and_every_picture_and_sample(lived, tmp_path):
    assert toddle("replay", lived / "life.mcap", "--foxglove", tmp_path / "out.mcap").returncode == 0
    by_topic = {}
    with (tmp_path / "out.mcap").open("rb") as file:
        for schema, channel, message in make_reader(file, validate_crcs=True).iter_messages():
            body = json.loads(message.data)
            assert schema is None or set(body) == set(json.loads(schema.data)["properties"])
            by_topic.setdefault((channel.topic, schema and schema.name), []).append(body)
    bodies = [entry.envelope.body for entry in Tape(lived / "life.mcap")]
    pictures = by_topic["/toddle/camera", "foxglove.CompressedImage"]
    sound = by_topic["/toddle/microphone", "foxglove.RawAudio"]
    assert [base64.b64decode(p["data"]) for p in pictures] == [b.jpeg for b in bodies if isinstance(b, Frame)]
    assert [base64.b64decode(s["data"]) for s in sound] == [b.pcm for b in bodies if isinstance(b, Audio)]
    assert len(by_topic["/toddle/log", "foxglove.Log"]) == len(by_topic["/toddle/lesson", None]) == 12
