import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from brain.sail.front_ends import feel, glance, hear
from brain.senses.voice import pitch_hz

EE, AH = (300, 2300, 3000), (750, 1200, 2600)


def vowel(pitch, formants, scale=1.0):
    """A pulse train through resonators."""
    sound = np.diff(np.floor(np.arange(6001) * pitch / 16_000))
    for formant in formants:
        sound = lfilter([1], [1, -1.96 * np.cos(2 * np.pi * formant * scale / 16_000), 0.9604], sound)
    sound = (sound - sound.mean()) * np.hanning(len(sound)) ** 0.3
    return (20_000 * sound / np.abs(sound).max()).astype("<i2")


@pytest.mark.parametrize("pitch", [85, 120, 200, 310])
@pytest.mark.parametrize("formants", [EE, AH])
def test_pitch_is_found(pitch, formants):
    assert pitch_hz(vowel(pitch, formants).astype(np.float32)) == pytest.approx(pitch, rel=0.04)


def test_a_child_and_a_man_say_the_same_vowel():
    man = hear(vowel(110, AH).tobytes())
    child, giant, other = (
        np.linalg.norm(man - hear(sound.tobytes()))
        for sound in (vowel(250, AH, 1.29), vowel(110, AH, 1.29), vowel(110, EE))
    )
    assert child < 0.7 * giant < other


def test_loudness_does_not_matter():
    sound = vowel(150, EE)
    assert np.linalg.norm(hear(sound.tobytes()) - hear((sound // 4).tobytes())) < 0.05


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.binary(max_size=3000))
def test_any_samples_give_finite_features(pcm):
    features = hear(pcm[: len(pcm) // 2 * 2])
    assert features.shape == (8, 13) and np.isfinite(features).all()


def test_a_damaged_picture_is_no_scene():
    assert glance(b"") is None and glance(b"not a picture") is None


def test_a_sensor_that_is_left_out_reads_zero():
    assert np.array_equal(feel({"rein": 0.0}), feel({}))
    assert np.linalg.norm(feel({"rein": 1.0}) - feel({"bumper": 1.0})) > 1.5
