import sys
import threading
import time
from itertools import count, pairwise
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from onboard.config import Device, OpenCvCameraConfig, PiCameraConfig, RobotConfig
from onboard.drivers import open_devices
from onboard.drivers.jpeg import JpegMaker
from protocols.robot import Frame
from tests.onboard.rigs import NetworkCamera, jpeg_of, running
from tests.wire import on_loop, until


def grey(level):
    return np.full((48, 64, 3), level, np.uint8)


def decoded(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


def level_of(jpeg):
    return round(decoded(jpeg).mean() / 10) * 10 if jpeg else None


def showing(sent):
    return next(((level_of(f.jpeg), level_of(f.right_jpeg)) for f in reversed(sent.of(Frame))), None)


def camera(device, right=None, kind=OpenCvCameraConfig, **options):
    config = kind(device=Device(device), right=right and Device(right), **options)
    return running(open_devices(RobotConfig(camera=config)))


@on_loop
async def test_a_side_by_side_video_file_is_split_plays_in_real_time_and_repeats(tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (128, 48))
    for index in range(5):
        video.write(np.hstack([grey(20 * index), grey(20 * index + 100)]))
    video.release()
    async with camera(tmp_path / "a.avi", side_by_side=True, rate_hz=30) as (_, sent):
        await until(lambda: len(sent) >= 9)
    assert not sent.faults
    levels = [(level_of(frame.jpeg), level_of(frame.right_jpeg)) for frame in sent]
    assert all(right == left + 100 for left, right in levels)
    assert all(one != other for one, other in pairwise(levels))
    assert sent[8].t_s - sent[0].t_s > 0.7
    assert decoded(sent[0].right_jpeg).shape == (48, 64, 3)


@on_loop
async def test_a_fast_stream_gives_its_newest_frames_at_the_rate_asked_for():
    served_s = []

    def numbered():
        served_s.append(time.monotonic())
        return jpeg_of(np.hstack([grey(10 * digit) for digit in divmod(len(served_s) - 1, 25)]))

    with NetworkCamera(numbered, rate_hz=50) as server:
        async with camera(server.url, side_by_side=True, rate_hz=4) as (_, sent):
            await until(lambda: len(sent) >= 6)
            newest = len(served_s)
    numbers = [(25 * level_of(frame.jpeg) + level_of(frame.right_jpeg)) // 10 for frame in sent]
    assert numbers == sorted(set(numbers))
    assert sent[5].t_s - sent[1].t_s > 0.7
    assert newest - numbers[-1] < 15  # Undrained, it would be 60 behind.


@pytest.mark.parametrize("mishap", ["unplugged", "frozen"])
@on_loop
async def test_one_camera_of_two_fails_and_comes_back_while_the_other_carries_on(mishap):
    with NetworkCamera(jpeg_of(grey(50))) as left, NetworkCamera(jpeg_of(grey(200))) as right:
        async with camera(left.url.replace("//", "//me:secret@"), right.url) as (_, sent):
            await until(lambda: showing(sent) == (50, 200))
            left.unplug() if mishap == "unplugged" else setattr(left, "frozen", True)
            await until(lambda: list(sent.faults) == ["camera"] and showing(sent) == (200, None))
            assert sent.faults["camera"].startswith(left.url)
            left.plug() if mishap == "unplugged" else setattr(left, "frozen", False)
            await until(lambda: showing(sent) == (50, 200) and not sent.faults)


@on_loop
async def test_a_camera_that_is_not_there_is_a_fault_that_names_it(tmp_path):
    async with camera(tmp_path / "video9") as (_, sent):
        await until(lambda: "video9: it cannot be opened" in sent.faults.get("camera", ""))


@pytest.mark.parametrize("mishap", ["repeats", "blocks"])
@on_loop
async def test_a_ribbon_camera_that_repeats_or_blocks_is_opened_afresh(monkeypatch, mishap):
    """Picamera2 runs only on a Raspberry Pi, so this is a stand-in with its method names."""
    openings, ended = count(), threading.Event()

    class Picamera2:
        def __init__(self, number):
            self.sound, self.frames = next(openings), 0

        def create_video_configuration(self, main, controls):
            return main

        def configure(self, main):
            self.size = main["size"]

        def capture_array(self, stream):
            time.sleep(0.02)
            if mishap == "blocks" and self.frames and not self.sound:
                ended.wait()
            self.frames += 1
            return np.full((*self.size[::-1], 3), 100 * self.sound + self.sound * self.frames % 99, np.uint8)

        start = close = lambda self: None

    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=Picamera2))
    async with camera("0", kind=PiCameraConfig) as (_, sent):
        await until(lambda: "frozen" in sent.faults.get("camera", ""))
        await until(lambda: len(sent.of(Frame)) > 2 and not sent.faults)
    ended.set()
    assert [level_of(frame.jpeg) for frame in sent.of(Frame)].count(0) == 1
    assert decoded(sent.of(Frame)[0].jpeg).shape == (480, 640, 3)


def test_quality_gives_way_before_rate_and_both_recover():
    maker, steps = JpegMaker(OpenCvCameraConfig()), []
    for kept_up in [False] * 10 + [True] * 100:
        maker.adapt(kept_up=kept_up)
        steps.append((maker.quality, maker.rate_hz))
    assert (steps[9], steps[-1]) == ((40, 2), (85, 10))
    assert all(quality == 40 or rate_hz == 10 for quality, rate_hz in steps)
