import numpy as np
import pytest

from brain.senses.settings import HearingSettings
from brain.senses.utterances import UtteranceDetector, find_utterances
from tests.brain.workers.nursery import padded, word

RATE = 16000
WORDS = ("apple", "banana", "rocket")


def spoken(*names):
    return np.concatenate([padded(word(name)) for name in names]).astype(np.float32) / 32768


def noise(samples, level):
    return np.random.default_rng(0).normal(0, level, samples).astype(np.float32)


@pytest.fixture(scope="module")
def speech():
    sound = spoken(*WORDS)
    return sound + noise(len(sound), 0.001)


@pytest.mark.parametrize("block", [37, 160, 1601, 30000])
def test_any_block_size_gives_the_same_utterances(speech, block):
    detector = UtteranceDetector()
    clips = [clip for at in range(0, len(speech), block) for clip in detector.feed(speech[at : at + block])]
    spans = find_utterances(speech)
    assert len(spans) == len(WORDS)
    for clip, (start, end) in zip(clips, spans, strict=True):
        assert clip.start == start
        np.testing.assert_array_equal(clip.samples, speech[start:end])


@pytest.mark.parametrize("gain", [0.05, 3])
def test_any_gain_gives_the_same_utterances(speech, gain):
    assert find_utterances(speech * np.float32(gain)) == find_utterances(speech)


@pytest.mark.parametrize("name", WORDS)
def test_a_word_is_the_same_trimmed_tight_or_padded(name):
    sound = spoken(name)
    ((start, end),) = find_utterances(sound)
    for lead, tail in (0, 0), (77, 0), (3 * RATE, 3 * RATE):
        spans = find_utterances(np.pad(sound[start:end], (lead, tail)))
        np.testing.assert_allclose(spans, [(lead, lead + end - start)], atol=0.02 * RATE)


def test_silence_a_fan_and_clicks_are_no_utterance():
    clicks = noise(5 * RATE, 0.001)
    clicks[RATE :: RATE // 2] = 0.9
    for sound in np.zeros(0, np.float32), np.zeros(RATE, np.float32), noise(5 * RATE, 0.1), clicks:
        assert find_utterances(sound) == []


def test_a_word_is_heard_over_a_fan_that_has_started():
    sound = np.pad(spoken("banana"), (3 * RATE, 0))
    sound[RATE:] += noise(len(sound) - RATE, 0.01)
    (in_quiet,) = find_utterances(spoken("banana"))
    np.testing.assert_allclose(find_utterances(sound)[-1], np.add(in_quiet, 3 * RATE), atol=0.1 * RATE)


def test_an_utterance_ends_even_if_the_sound_never_does():
    ((start, end),) = find_utterances(spoken("banana"))
    babble = np.tile(spoken("banana")[start:end], 30)
    clips = UtteranceDetector(HearingSettings(longest_s=2)).feed(babble)
    assert RATE < max(len(clip.samples) for clip in clips) <= 2 * RATE


@pytest.mark.parametrize("take", [0, 4, 7, 9])
def test_a_drawn_out_hiss_at_the_end_of_a_word_is_not_taken_for_the_rooms_noise(take):
    ((start, end),) = find_utterances(padded(word("fish", take)).astype(np.float32) / 32768)
    assert end - start > 0.35 * RATE
