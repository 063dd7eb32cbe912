from collections import Counter

import numpy as np
import pytest

from protocols.errors import ToddleError
from tests.toddle.media_files import (
    RATE,
    pixels,
    silence,
    spaced,
    word,
    write_picture,
    write_sound,
    write_video,
)
from toddle import spool
from toddle.lessons import Lessons
from toddle.room.teacher import write_lessons
from toddle.scenes import one_scene


def read(folder, seed=0):
    with Lessons.read(folder) as lessons:
        return list(lessons.showings(seed))


def contents(showings):
    return [(showing.pictures, showing.sound.tobytes()) for showing in showings]


def grey(jpeg):
    return round(pixels(jpeg).mean())


def write_greys(folder, count):
    for k in range(count):
        write_picture(folder / f"picture{k}.png", (5 * k,) * 3)


def takes(count):
    return [word("banana", take) for take in range(count)]


@pytest.mark.parametrize(("pictures", "utterances"), [(1, 1), (2, 5), (7, 3), (40, 2), (3, 0), (0, 2)])
def test_each_utterance_is_played_once_and_every_picture_is_shown(tmp_path, pictures, utterances):
    write_greys(tmp_path, pictures)
    write_sound(
        tmp_path / "words.wav", np.concatenate([silence(1), *[spaced([w], 0.5) for w in takes(utterances)]])
    )
    showings = read(tmp_path)
    spoken = [showing for showing in showings if len(showing.sound)]
    assert len({showing.sound.tobytes() for showing in spoken}) == len(spoken) == utterances
    assert {grey(jpeg) for showing in showings for jpeg in showing.pictures} == {
        5 * k for k in range(pictures)
    }
    assert all((showing.key == "teach") == (showing in spoken) for showing in showings)
    counts = [len(showing.pictures) for showing in spoken] or [0]
    assert max(counts) - min(counts) <= 1
    assert sum(counts) == min(max(pictures, utterances) if pictures else 0, 16 * utterances)


def test_a_clip_keeps_half_a_second_either_side_or_is_cut_midway(tmp_path):
    write_sound(tmp_path / "a.wav", np.concatenate([silence(3), spaced(takes(2), 0.4), silence(3)]))
    margins = [(s.speech[0] / RATE, (len(s.sound) - s.speech[1]) / RATE) for s in read(tmp_path)]
    assert np.ravel(margins) == pytest.approx([0.5, 0.22, 0.22, 0.5], abs=0.04)


def test_a_picture_goes_with_the_recording_of_its_name(tmp_path):
    for shade, name in enumerate(["apple", "duck", "teapot", "rocket"]):
        write_picture(tmp_path / "day" / f"{name}.png", (shade,) * 3)
        write_sound(tmp_path / "day" / f"{name}.wav", word(name))
    pairs = {len(showing.sound): [grey(jpeg) for jpeg in showing.pictures] for showing in read(tmp_path)}
    assert pairs == {
        len(word(name)): [shade] for shade, name in enumerate(["apple", "duck", "teapot", "rocket"])
    }


def test_a_namesake_does_not_crowd_out_the_other_pictures(tmp_path):
    write_greys(tmp_path, 3)
    write_sound(tmp_path / "picture0.wav", spaced(takes(3), 0.5))
    assert sorted([grey(jpeg) for jpeg in showing.pictures] for showing in read(tmp_path)) == [[0], [5], [10]]


def test_close_words_are_one_command_with_an_action_or_when_asked(tmp_path):
    write_sound(tmp_path / "a.wav", spaced([spaced(takes(2), 0.6)] * 2, 1.0))
    assert len(read(tmp_path)) == 4
    (tmp_path / "scene.toml").write_text('action = "left"\nreward = 1\n[touch]\nrein = 1')
    assert [(s.key, s.action, s.reward, s.touch) for s in read(tmp_path)] == [
        ("teach", "left", 1, {"rein": 1})
    ] * 2
    with Lessons([one_scene(tmp_path)], "ask") as lessons:
        asked = [(s.key, s.action, s.reward, s.touch) for s in lessons.of_scene(0)]
    assert asked == [("ask", None, None, {"rein": 1})] * 2


def test_a_video_shows_each_word_with_what_was_in_view(tmp_path):
    sound = silence(8)
    for start_s, samples in zip((2, 6), takes(2), strict=True):
        sound[start_s * RATE :][: len(samples)] = samples
    write_video(tmp_path / "a.mp4", [np.full((16, 16, 3), 3 * k) for k in range(80)], sound)
    showings = read(tmp_path)
    assert [showing.key for showing in showings] == ["", "teach", "", "teach", ""]
    times_s = [grey(jpeg) / 30 for showing in showings for jpeg in showing.video]
    assert times_s == pytest.approx(np.arange(40) / 5, abs=0.11)
    assert [grey(showing.video[0]) / 30 for showing in showings[1::2]] == pytest.approx([1.5, 5.5], abs=0.2)


def test_a_silent_video_lends_its_frames_to_a_recording(tmp_path):
    write_video(tmp_path / "s/a.mp4", [np.full((16, 16, 3), 9 * k) for k in range(20)])
    write_sound(tmp_path / "s/b.wav", word())
    with Lessons.read(tmp_path) as lessons:
        (spoken,) = (showing for showing in lessons.showings(0) if showing.key)
        assert lessons.silent == [tmp_path / "s/a.mp4"]
    assert len(set(spoken.pictures)) > 3


def test_the_order_is_interleaved_and_depends_on_the_seed_but_not_on_names(tmp_path):
    write_lessons(tmp_path, rounds=3)
    before = contents(read(tmp_path))
    other = contents(read(tmp_path, seed=1))
    assert other != before
    assert sorted(other) == sorted(before)
    with Lessons.read(tmp_path) as lessons:
        names = [scene.name for scene, _ in lessons.interleaved(0)]
    assert set(Counter(names[:6]).values()) == {1}
    (tmp_path / "apple").rename(tmp_path / "zebra")
    for path in list(tmp_path.glob("*/00.*")):
        path.rename(path.with_stem("last"))
    assert contents(read(tmp_path)) == before


def test_lessons_that_overflow_memory_are_the_same(tmp_path, monkeypatch):
    write_lessons(tmp_path, rounds=1)
    in_memory = contents(read(tmp_path))
    monkeypatch.setattr(spool, "_IN_MEMORY_BYTES", 50_000)
    assert contents(read(tmp_path)) == in_memory


def test_every_damaged_file_is_named_before_any_showing(tmp_path):
    write_lessons(tmp_path, rounds=1)
    (tmp_path / "apple/[b]ad.jpg").write_bytes(b"\xff\xd8")
    (tmp_path / "teapot/gone.wav").symlink_to("nowhere")
    with pytest.raises(ToddleError, match=r"\[b\]ad\.jpg: cannot read.*\n.*gone\.wav: cannot read"):
        Lessons.read(tmp_path)
