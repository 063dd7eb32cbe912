from collections import Counter

from tests.toddle.media_files import VOICES, pixels
from toddle.clips import find_clips
from toddle.room import teacher


def test_every_take_is_one_utterance_and_the_exam_shares_nothing_with_the_lessons():
    taught, asked = list(teacher.lessons()), list(teacher.exam())
    assert Counter(name for name, _ in taught) == dict.fromkeys(teacher.NAMES, 10)
    sounds = [showing.sound for _, showing in taught + asked if len(showing.sound)]
    pictures = [jpeg for _, showing in taught + asked for jpeg in showing.pictures]
    assert len({sound.tobytes() for sound in sounds}) == len(set(pictures)) == 15 * len(teacher.NAMES)
    assert {len(find_clips(sound, whole_commands=False)) for sound in sounds} == {1}
    assert all(showing.key == "ask" and showing.visible != bool(len(showing.sound)) for _, showing in asked)


def test_a_toy_stands_clear_of_the_edges_before_a_plain_backdrop():
    for _, showing in teacher.lessons(seed=3, rounds=2):
        picture = pixels(showing.pictures[0])
        stands_out = abs(picture - picture[0].mean(axis=0)).max(axis=2) > 40
        assert 0.03 < stands_out.mean() < 0.4
        assert not (stands_out[[0, -1]].any() or stands_out[:, [0, -1]].any())


def test_the_seed_decides_the_lessons():
    def pictures(seed):
        return [showing.pictures for _, showing in teacher.lessons(seed, rounds=1)]

    assert pictures(1) == pictures(1) != pictures(2)


def test_the_clips_are_small():
    assert 0 < sum(path.stat().st_size for path in VOICES.iterdir()) < 500_000
