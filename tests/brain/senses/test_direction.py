import numpy as np
import pytest

from brain.senses.direction import Locator, direction_deg
from brain.senses.settings import HearingSettings
from tests.brain.workers.nursery import padded, word

IN_THE_OPEN = HearingSettings(microphones_apart_m=0.2, head_between=False)


def heard_from(angle_deg, settings=IN_THE_OPEN, late_s=0.0):
    angle, sound = np.radians(angle_deg), padded(word("rocket"), 0.1, 0.1)
    detour_m = settings.microphones_apart_m * (
        (angle + np.sin(angle)) / 2 if settings.head_between else np.sin(angle)
    )
    delays_s = [late_s, late_s + detour_m / 343]
    shifts = np.exp(-2j * np.pi * np.outer(np.fft.rfftfreq(len(sound), 1 / 16000), delays_s))
    stereo = np.fft.irfft(np.fft.rfft(sound)[:, None] * shifts, axis=0)
    return (stereo / 2 + np.random.default_rng(0).normal(0, 10, stereo.shape)).astype(np.int16)


@pytest.mark.parametrize("settings", [IN_THE_OPEN, HearingSettings()], ids=["in the open", "round a head"])
def test_a_delay_between_the_microphones_gives_the_angle(settings):
    angles_deg = [-70, -25, 0, 10, 55]
    found = [direction_deg(heard_from(angle, settings), settings) for angle in angles_deg]
    np.testing.assert_allclose(found, angles_deg, atol=2)


def test_an_echo_from_the_other_side_does_not_mislead():
    stereo = heard_from(30) + 0.8 * heard_from(-50, late_s=0.02)
    assert direction_deg(stereo, IN_THE_OPEN) == pytest.approx(30, abs=4)


@pytest.mark.parametrize("wiring", [(1, 1), (1, 0), (0, 0)])
def test_one_microphone_on_two_channels_gives_no_direction(wiring):
    assert direction_deg(word("rocket")[:, None] * wiring, IN_THE_OPEN) is None


def test_a_stream_is_placed_by_the_stretch_asked_for_while_it_is_recent():
    locator, voices = Locator(IN_THE_OPEN), [heard_from(-40)] * 20 + [heard_from(20)]
    for block in np.array_split(np.concatenate(voices), 200):
        locator.feed(block)
    found = [locator.direction_deg(i * len(voices[0]), (i + 1) * len(voices[0])) for i in (0, 19, 20)]
    assert found == [None, pytest.approx(-40, abs=2), pytest.approx(20, abs=2)]
