"""The daemon runs as a process, since ALSA reads its configuration only once."""

import asyncio

import numpy as np
import pytest

from protocols.robot import Action, Audio, Frame, Status
from tests.onboard.rigs import NetworkCamera, daemon_of, jpeg_of
from tests.wire import on_loop, until

SOUND = """
[microphone]
kind = "portaudio"
channels = 2
[speaker]
kind = "portaudio"
device = "OTHER"
"""


def tone(hertz, duration_s=0.5, rate_hz=16_000):
    return (8000 * np.sin(2 * np.pi * hertz * np.arange(round(duration_s * rate_hz)) / rate_hz)).astype("<i2")


def samples_of(blocks, channels=2):
    return np.frombuffer(b"".join(block.pcm for block in blocks), "<i2").reshape(-1, channels)


def pitches(samples):
    return (np.abs(np.fft.rfft(samples, axis=0)).argmax(axis=0) * 16_000 / len(samples)).tolist()


def speech(status, pcm):
    stamp = {"boot": status.boot, "t_s": status.t_s, "expires_s": status.t_s + 30}
    return Action(**stamp, effector="voice", name="1", cause="seen", pcm=pcm)


async def say(brain, sent, pcm):
    """Returns the blocks from then until the flag has dropped."""
    status, first = sent.of(Status)[-1], len(sent.of(Audio))
    assert await brain.command(speech(status, pcm)) == "done"
    await until(lambda: any(block.playback for block in sent.of(Audio)[first:]))
    await until(lambda: not any(block.playback for block in sent.of(Audio)[-25:]))
    return sent.of(Audio)[first:]


@on_loop
async def test_two_ears_hear_the_room_and_the_robots_own_voice_is_flagged(tmp_path, sound_server):
    async with daemon_of(tmp_path, SOUND) as (_, brain, sent):
        await until(lambda: "digital silence" in sent.faults.get("microphone", ""))
        await asyncio.to_thread(sound_server.play, np.stack([tone(440), tone(1000)], axis=1))
        await until(lambda: not sent.faults and np.abs(samples_of(sent.of(Audio)[-10:])).max() < 5)
        assert pitches(samples_of(sent.of(Audio))) == pytest.approx([440, 1000], abs=3)
        blocks = await say(brain, sent, tone(700).tobytes())
    own = samples_of(block for block in blocks if block.playback)
    assert pitches(own) == pytest.approx([700, 700], abs=3)
    assert np.square(own[:, 0], dtype=float).sum() == pytest.approx(8000**2 / 2 * 8000, rel=0.15)
    assert np.abs(samples_of(block for block in blocks if not block.playback)).max() < 5


@on_loop
async def test_sound_devices_come_back_while_the_camera_carries_on(tmp_path, sound_server):
    with NetworkCamera(jpeg_of(np.zeros((48, 64, 3), np.uint8))) as server:
        camera = f'[camera]\nkind = "opencv"\ndevice = "{server.url}"'
        async with daemon_of(tmp_path, SOUND + camera) as (_, brain, sent):
            await until(lambda: sent.of(Audio))
            sound_server.unplug()
            await until(lambda: "microphone" in sent.faults and "silence" not in sent.faults["microphone"])
            frames, blocks = len(sent.of(Frame)), len(sent.of(Audio))
            status = sent.of(Status)[-1]
            await brain.command(speech(status, tone(700).tobytes()))
            await until(lambda: "speaker" in sent.faults and len(sent.of(Frame)) > frames + 3)
            sound_server.plug()
            await until(lambda: len(sent.of(Audio)) > blocks + 25 and not sent.of(Audio)[-1].playback)
            assert sent.of(Audio)[blocks].cut
            heard = samples_of(await say(brain, sent, tone(700).tobytes()))
            assert pitches(heard) == pytest.approx([700, 700], abs=3)
            await until(lambda: not sent.faults)


@on_loop
async def test_a_speaker_that_is_missing_does_not_stop_the_microphone(tmp_path, sound_server):
    async with daemon_of(tmp_path, SOUND.replace("OTHER", "Jabra")) as (_, brain, sent):
        await until(lambda: sent.of(Audio) and "speaker" in sent.faults)
        assert "'Jabra'. There are: " in sent.faults["speaker"]
        blocks = await say(brain, sent, tone(700).tobytes())
        assert sum(block.cut for block in blocks) == 1


@pytest.mark.parametrize(
    ("rate_hz", "device_channels", "wanted", "given"), [(48_000, 2, 1, 1), (44_100, 6, 2, 2), (8000, 1, 2, 1)]
)
def test_any_format_becomes_unbroken_sound_at_16_khz(conditioner, rate_hz, device_channels, wanted, given):
    subject = conditioner(rate_hz, device_channels, wanted)
    sound = np.repeat(tone(440, 1, rate_hz)[:, None], device_channels, axis=1)
    blocks = [
        subject.take(5 + (n + 1) / 50, part.tobytes(), False) for n, part in enumerate(np.split(sound, 50))
    ]
    blocks = [block for block in blocks if block[1]]
    samples = np.frombuffer(b"".join(pcm for _, pcm, _ in blocks), "<i2").reshape(-1, given)
    assert len(samples) > 14_000  # The resampler holds the rest.
    assert np.abs(samples - tone(440, 1)[: len(samples), None])[200:].max() < 10
    assert [cut for _, _, cut in blocks] == [True] + [False] * (len(blocks) - 1)
    assert blocks[0][0] == pytest.approx(5, abs=0.002)


@pytest.mark.parametrize("drift", [-3e-4, 3e-4])
def test_stamps_follow_the_clock_through_jitter_and_drift(conditioner, drift):
    subject, lateness_s = conditioner(16_000, 1, 1), np.random.default_rng(0).exponential(0.01, 20_000)
    true_s = 5 + 0.02 * (1 + drift) * np.arange(len(lateness_s))
    blocks = [subject.take(t_s, bytes(640), False) for t_s in true_s + 0.02 + lateness_s]
    stamps_s = np.array([t_s for t_s, _, _ in blocks])
    assert np.abs(stamps_s - true_s)[100:].max() < 0.005
    assert np.diff(stamps_s).min() > 0 and not any(cut for _, _, cut in blocks[1:])


@pytest.mark.parametrize(("arrived_s", "overflowed"), [(5.04, True), (6.0, False)])
def test_lost_sound_leaves_a_marked_gap(conditioner, arrived_s, overflowed):
    subject = conditioner(16_000, 1, 1)
    subject.take(5.02, bytes(640), False)
    t_s, _, cut = subject.take(arrived_s, bytes(640), overflowed)
    assert cut and t_s > 5.06


@pytest.fixture
def conditioner():
    pytest.importorskip("pyaudio", reason="needs PyAudio")
    from onboard.drivers.microphone import Conditioner
    from onboard.drivers.portaudio import Format

    return lambda rate_hz, channels, wanted: Conditioner(Format("card", rate_hz, channels), wanted)


def test_a_device_that_refuses_a_format_is_opened_in_one_that_it_takes():
    pytest.importorskip("pyaudio", reason="needs PyAudio")
    from onboard.drivers.portaudio import Format, open_stream

    class Fussy:
        def get_device_count(self):
            return 1

        def get_device_info_by_index(self, index):
            return {"index": 0, "name": "USB card", "maxInputChannels": 2, "defaultSampleRate": 44_100.0}

        def open(self, rate_hz, channels, *_, **__):
            if (rate_hz, channels) != (48_000, 2):
                raise OSError(-9997, "Invalid sample rate")

    assert open_stream(Fussy(), "input", "usb", 1, 0.02, print)[1] == Format("USB card", 48_000, 2)
