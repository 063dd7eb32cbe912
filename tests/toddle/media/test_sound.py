import warnings

import numpy as np
import pytest
from scipy.io import wavfile
from scipy.signal import correlate, resample_poly

from protocols.errors import ToddleError
from tests.toddle.media_files import RATE, silence, word, write_sound, write_video
from toddle.media import container
from toddle.media.sound import read_sound


def likeness(one, other):
    one, other = one.astype(float), other.astype(float)
    return np.abs(correlate(one, other)).max() / np.linalg.norm(one) / np.linalg.norm(other)


@pytest.mark.parametrize(
    ("name", "codec", "rate", "gains"),
    [
        ("8-bit.wav", "pcm_u8", 11_025, (1,)),
        ("telephone.wav", "pcm_mulaw", 8000, (1,)),
        ("CD.WAV", "pcm_s16le", 44_100, (1, 1)),
        ("quiet 24-bit.wav", "pcm_s24le", 96_000, (1e-4,)),
        ("quiet float.wav", "pcm_f32le", 48_000, (1e-6,)),
        ("float past full scale.wav", "pcm_f64le", 48_000, (30_000,)),
        ("out of phase.wav", "pcm_s16le", 22_050, (1, -1)),
        ("right only.wav", "pcm_s16le", 32_000, (0, 1)),
        ("surround.wav", "pcm_s32le", 48_000, (0, 0, 1, 0, 0, 0, 0, 0)),
        ("яблоко: 苹果.flac", "flac", 192_000, (1, 0.5)),
        ("a.ogg", "libopus", 48_000, (1, 1)),
        ("a.mp3", "libmp3lame", 44_100, (1, 1)),
        ("a.m4a", "aac", 44_100, (1,)),
        ("lossless.m4a", "alac", 44_100, (1, 1)),
        ("a.aiff", "pcm_s16be", 44_100, (1,)),
    ],
)
def test_every_encoding_gives_the_same_word_at_the_same_level(tmp_path, name, codec, rate, gains):
    sound = read_sound(write_sound(tmp_path / name, word(), codec, rate, gains))
    assert sound.dtype == np.int16
    assert likeness(sound, word()) > 0.97
    assert abs(len(sound) - len(word())) < 0.07 * RATE
    assert np.abs(sound).max() == pytest.approx(0.7 * 32768, abs=1)


def test_real_wav_files_match_scipy(data):
    paths = sorted((data / "wav-formats").iterdir())
    assert paths
    for path in paths:
        sound = read_sound(path)
        if "ulaw" in path.name:  # SciPy cannot read it.
            assert len(sound) == 18
            continue
        with warnings.catch_warnings(action="ignore"):
            rate, samples = wavfile.read(path)
        assert abs(len(sound) - len(samples) * RATE / rate) <= 1, path
        if len(samples) > 100:
            channels = np.column_stack([samples]).astype(float).T
            expected = [resample_poly(channel - np.median(channel), RATE, rate) for channel in channels]
            assert max(likeness(sound, channel) for channel in expected) > 0.97, path


def test_the_content_decides_and_not_the_extension(tmp_path):
    path = write_sound(tmp_path / "a.m4a", word(), "aac").rename(tmp_path / "a.wav")
    assert likeness(read_sound(path), word()) > 0.97


def test_a_wav_that_was_recorded_to_a_pipe_is_whole(tmp_path):
    path = write_sound(tmp_path / "a.wav", word())
    wav = bytearray(path.read_bytes())
    size = wav.index(b"data") + 4
    wav[4:8] = wav[size : size + 4] = b"\xff" * 4
    path.write_bytes(wav)
    assert len(read_sound(path)) == len(word())


def test_an_mp3_may_end_with_a_tag(tmp_path):
    path = write_sound(tmp_path / "a.mp3", word(), "libmp3lame")
    path.write_bytes(path.read_bytes() + b"LYRICSBEGIN" + b"la " * 300)
    assert likeness(read_sound(path), word()) > 0.97


def test_mp3s_may_be_joined_end_to_end(tmp_path):
    path = write_sound(tmp_path / "a.mp3", word(), "libmp3lame")
    path.write_bytes(path.read_bytes() * 6)
    assert len(read_sound(path)) >= 6 * len(word())


def test_silence_stays_silent(tmp_path):
    assert not read_sound(write_sound(tmp_path / "zeros.wav", silence(1))).any()
    assert not read_sound(write_sound(tmp_path / "a.mp3", silence(1), "libmp3lame")).any()
    wavfile.write(tmp_path / "empty.wav", RATE, np.zeros(0, np.int16))
    assert len(read_sound(tmp_path / "empty.wav")) == 0
    assert len(read_sound(write_video(tmp_path / "mute.mp4", [np.zeros((16, 16, 3))] * 3))) == 0


@pytest.mark.parametrize(
    ("extension", "codec"),
    [("wav", "pcm_s16le"), ("flac", "flac"), ("m4a", "aac"), ("ogg", "libopus"), ("mp3", "libmp3lame")],
)
@pytest.mark.parametrize("damage", ["empty", "noise", "text", "header only", "half"])
def test_a_damaged_recording_is_named(tmp_path, extension, codec, damage):
    path = write_sound(tmp_path / f"broken.{extension}", np.tile(word(), 4), codec)
    whole = path.read_bytes()
    noise = np.random.default_rng(0).bytes(5000)
    spoiled = {"empty": b"", "noise": noise, "text": b"hello\n" * 50, "header only": whole[:30]}
    path.write_bytes(spoiled.get(damage, whole[: len(whole) // 2]))
    with pytest.raises(ToddleError, match=f"broken.{extension}: cannot read"):
        read_sound(path)


def test_samples_that_are_not_numbers_are_damage(tmp_path):
    wavfile.write(tmp_path / "a.wav", RATE, np.float32([0, np.nan] * 500))
    with pytest.raises(ToddleError, match="not numbers"):
        read_sound(tmp_path / "a.wav")


def test_a_playlist_does_not_open_other_files(tmp_path):
    write_sound(tmp_path / "other.wav", word())
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(ToddleError, match=r"list\.wav"):
        read_sound(tmp_path / "list.wav")


def test_a_recording_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(container, "MAX_MINUTES", 1)
    with pytest.raises(ToddleError, match="at most 1 minutes"):
        read_sound(write_sound(tmp_path / "a.flac", silence(70), "flac"))
