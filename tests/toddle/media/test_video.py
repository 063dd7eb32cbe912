import numpy as np
import pytest

from protocols.errors import ToddleError
from tests.toddle.media_files import pixels, silence, word, write_sound, write_video
from toddle.media.video import read_frames


@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"), [("a.mp4", "libx264", "yuv420p"), ("a.MOV", "libx265", "yuv420p10le")]
)
def test_a_phone_video_is_upright(tmp_path, name, codec, pix_fmt, rotation):
    upright = np.zeros((96, 64, 3))
    upright[:32, :32] = (200, 40, 40)
    # With fewer frames than it looks ahead, x265 stamps its packets with garbage.
    path = write_video(
        tmp_path / name, [upright] * 8, word(), rotation=rotation, codec=codec, pix_fmt=pix_fmt
    )
    assert np.abs(pixels(next(read_frames(path, 5))) - upright).mean() < 4


@pytest.mark.parametrize("fps", [2, 5, 24, 60])
def test_frames_keep_time_at_any_frame_rate(tmp_path, fps):
    clock = [np.full((16, 16, 3), 100 * k / fps) for k in range(2 * fps + 1)]
    frames = read_frames(write_video(tmp_path / "a.mp4", clock, silence(2), fps), 5)
    times_s = [pixels(jpeg).mean() / 100 for jpeg in frames]
    assert times_s == pytest.approx(np.arange(11) / 5, abs=1 / fps + 0.03)


def test_frames_are_scaled_down(tmp_path):
    path = write_video(tmp_path / "a.mp4", [np.zeros((1920, 1080, 3))], rotation=-90)
    assert [pixels(jpeg).shape for jpeg in read_frames(path, 5)] == [(640, 360, 3)]


def test_an_mp4_may_hold_sound_alone(tmp_path):
    assert list(read_frames(write_sound(tmp_path / "a.mp4", word(), "aac"), 5)) == []


@pytest.mark.parametrize("movflags", ["faststart", "0"])
def test_a_video_that_is_cut_short_is_named(tmp_path, movflags):
    frames = np.random.default_rng(0).integers(0, 255, (20, 32, 32, 3))
    path = write_video(tmp_path / "broken.mp4", frames, options={"movflags": movflags})
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(ToddleError, match=r"broken\.mp4: cannot read"):
        list(read_frames(path, 5))
