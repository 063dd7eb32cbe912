import wave

import cv2
import numpy as np
import pytest

from onboard.config import FileCameraConfig, FileMicrophoneConfig
from onboard.drivers.file_camera import FileCamera
from onboard.drivers.file_microphone import FileMicrophone
from onboard.drivers.file_speaker import FileSpeaker
from onboard.robot import Robot
from protocols.errors import ToddleError
from tests.wire import on_loop
from toddle.live.scripted import ScriptClock


class Enough(Exception):
    pass


async def capture(sensor, limit=1000):
    captured = []

    def publish(message):
        captured.append(message)
        if len(captured) == limit:
            raise Enough

    clock = ScriptClock()
    try:
        await sensor.run(Robot(1, clock, publish, speaker=None, body=None, echo_s=0, hold_s=1), clock)
    except Enough:
        assert len(captured) == limit
    return captured


def write_tone(path, rate_hz, channels, width=2):
    tone = (8000 * np.sin(2 * np.pi * 440 * np.arange(int(1.5 * rate_hz)) / rate_hz)).astype("<i2")
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, width, rate_hz, 0, "NONE", ""))
        file.writeframes(np.repeat(tone, channels).tobytes())
    return path


@pytest.mark.parametrize(("rate_hz", "channels"), [(8000, 1), (16_000, 1), (44_100, 2)])
@on_loop
async def test_the_microphone_gives_unbroken_sound_at_16_khz(tmp_path, rate_hz, channels):
    path = write_tone(tmp_path / "tön.WAV", rate_hz, channels)
    blocks = await capture(FileMicrophone(FileMicrophoneConfig(path=path)))
    assert [block.t_s for block in blocks[1:]] == pytest.approx([block.end_s for block in blocks[:-1]])
    assert [block.cut for block in blocks] == [True] + [False] * 74
    samples = np.frombuffer(b"".join(block.pcm for block in blocks), "<i2")[::channels]
    expected = 8000 * np.sin(2 * np.pi * 440 * np.arange(24_000) / 16_000)
    assert np.abs(samples - expected)[200:-200].max() < 10


@on_loop
async def test_a_repeating_microphone_marks_each_new_start(tmp_path):
    path = write_tone(tmp_path / "a.wav", 16_000, 1)
    blocks = await capture(FileMicrophone(FileMicrophoneConfig(path=path, repeat=True)), 160)
    assert [block.t_s for block in blocks if block.cut] == [0, 1.5, 3]


@on_loop
async def test_a_picture_is_shrunk_and_stays_in_view(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.full((1000, 2000, 3), (0, 0, 255), np.uint8))
    frames = await capture(FileCamera(FileCameraConfig(path=tmp_path / "a.png")), 5)
    assert [frame.t_s for frame in frames] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])
    pixels = cv2.imdecode(np.frombuffer(frames[-1].jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert (pixels.shape, pixels[0, 0].argmax(), frames[-1].still) == ((320, 640, 3), 2, True)


@pytest.mark.parametrize(("repeat", "expected"), [(False, [0, 3, 6, 9]), (True, [0, 3, 6, 9, 0, 3])])
@on_loop
async def test_a_video_is_sampled_at_the_cameras_rate(tmp_path, repeat, expected):
    path = tmp_path / "a.avi"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 30, (64, 48))
    for index in range(12):
        video.write(np.full((48, 64, 3), 20 * index, np.uint8))
    video.release()
    frames = await capture(FileCamera(FileCameraConfig(path=path, repeat=repeat)), 6)
    greys = [cv2.imdecode(np.frombuffer(frame.jpeg, np.uint8), 0).mean() for frame in frames]
    assert [round(grey / 20) for grey in greys] == expected


@pytest.mark.parametrize("contents", [None, b"", b"not media", b"\x89PNG\r\n\x1a\n broken"])
@pytest.mark.parametrize(
    ("driver", "config"), [(FileCamera, FileCameraConfig), (FileMicrophone, FileMicrophoneConfig)]
)
def test_a_missing_or_damaged_file_is_named_at_the_start(tmp_path, driver, config, contents):
    path = tmp_path / "bad.bin"
    if contents is not None:
        path.write_bytes(contents)
    with pytest.raises(ToddleError, match=r"bad\.bin"):
        driver(config(path=path))


def test_the_microphone_refuses_other_depths(tmp_path):
    with pytest.raises(ToddleError, match="16-bit"):
        FileMicrophone(FileMicrophoneConfig(path=write_tone(tmp_path / "a.wav", 8000, 1, 1)))


def test_the_speaker_never_overwrites(tmp_path):
    for pcm in (b"abcd", b"efgh"):
        FileSpeaker(tmp_path / "said").say(pcm)
    heard = []
    for path in sorted((tmp_path / "said").iterdir()):
        with wave.open(str(path)) as file:
            heard.append((file.getframerate(), file.readframes(9)))
    assert heard == [(16_000, b"abcd"), (16_000, b"efgh")]
