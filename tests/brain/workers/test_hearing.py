import numpy as np
import pytest
from msgspec.structs import replace

from brain.folder import BrainFolder
from brain.workers.hearing import HearingWorker
from protocols.mind import Listening, Utterance
from protocols.runner import SenseLost
from tests.brain.workers.nursery import blocks, only, padded, word

MIDDLE = 7  # The block that holds the middle of the word.


@pytest.fixture
def hear(tmp_path):
    worker = HearingWorker(BrainFolder.open_or_create(tmp_path), learning=False)
    yield lambda messages, kind=Utterance: only(
        kind, [out for each in messages for out in worker.handle(each)]
    )
    worker.close()


@pytest.fixture
def spoken():
    return blocks(padded(word("banana")), 100.0, key="teach")


def test_an_utterance_is_stamped_with_when_it_was_said(hear, spoken):
    (utterance,) = hear(spoken)
    assert 100.5 <= utterance.t_s < utterance.end_s <= 100.55 + len(word("banana")) / 16000
    assert (utterance.key, utterance.direction_deg) == ("teach", None)


def test_the_robots_own_voice_is_not_heard_and_is_no_silence(hear, spoken):
    spoken = spoken[:-1]  # The last block is too short to be due a mark.
    emitted = hear([replace(block, playback=True) for block in spoken], Utterance | Listening)
    assert [(type(mark), mark.quiet_since_s) for mark in emitted] == [(Listening, b.end_s) for b in spoken]


@pytest.mark.parametrize("mishap", ["lost", "lost and marked", "playback"])
def test_neither_half_of_a_broken_word_is_heard_but_the_next_word_is(hear, spoken, mishap):
    later = blocks(padded(word("apple")), spoken[-1].end_s)
    if mishap == "playback":
        spoken[MIDDLE] = replace(spoken[MIDDLE], playback=True)
    else:
        spoken[MIDDLE : MIDDLE + 2] = [replace(spoken[MIDDLE + 1], cut=mishap == "lost and marked")]
    assert [utterance.t_s > later[0].t_s for utterance in hear(spoken + later)] == [True]


def test_a_recording_that_ends_on_its_word_loses_nothing(hear):
    assert not hear(blocks(word("banana")))
    assert len(hear([SenseLost(sense="hearing")])) == 1


@pytest.mark.parametrize(
    ("held", "key"),
    [({MIDDLE: "teach"}, "teach"), ({MIDDLE - 1: "teach", MIDDLE: "ask"}, "ask"), ({0: "teach"}, "")],
)
def test_a_key_counts_if_it_overlaps_the_word_and_asking_wins(hear, spoken, held, key):
    (utterance,) = hear([replace(block, key=held.get(i, "")) for i, block in enumerate(spoken)])
    assert utterance.key == key


@pytest.mark.parametrize("side", [1, -1])
def test_a_voice_in_stereo_has_a_side(hear, side):
    sound = padded(word("banana"))
    stereo = np.column_stack((sound, np.roll(sound, 4 * side)))
    (utterance,) = hear(
        replace(block, pcm=stereo[1600 * i : 1600 * (i + 1)].tobytes(), channels=2)
        for i, block in enumerate(blocks(sound))
    )
    assert 15 < side * utterance.direction_deg < 45
