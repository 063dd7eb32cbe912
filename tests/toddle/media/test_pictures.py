import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw

from protocols.errors import ToddleError
from tests.toddle.media_files import pixels
from toddle.media.pictures import read_picture


@pytest.fixture
def picture():
    """Smooth, and unlike itself under any turn or flip."""
    down, across = np.mgrid[:96, :128]
    return Image.fromarray(np.dstack((2 * across, 2 * down, 255 - across - down)).astype(np.uint8))


def error(path, expected):
    return np.abs(pixels(read_picture(path)) - np.asarray(expected.convert("RGB"))).mean()


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.JPG", "RGB"),
        ("grey.jpg", "L"),
        ("print.jpg", "CMYK"),
        ("a.png", "RGB"),
        ("opaque.png", "RGBA"),
        ("grey.png", "LA"),
        ("palette.png", "P"),
        ("a.webp", "RGB"),
        ("a.pgm", "L"),
        ("pomme é.HEIC", "RGB"),
        ("a.gif", "P"),
        ("a.bmp", "RGB"),
        ("a.tiff", "CMYK"),
        ("a.avif", "RGB"),
    ],
)
def test_every_format_gives_the_same_picture(tmp_path, picture, name, mode):
    saved = picture.convert(mode, palette=Image.Palette.ADAPTIVE)
    saved.save(tmp_path / name)
    assert error(tmp_path / name, saved) < 3


@pytest.mark.parametrize("name", ["a.png", "a.pgm", "a.tiff"])
@pytest.mark.parametrize("bits", [12, 16])
def test_deep_grey_is_scaled_and_not_clipped(tmp_path, picture, name, bits):
    grey = picture.convert("L")
    Image.fromarray(np.asarray(grey).astype(np.uint16) << (bits - 8)).save(tmp_path / name)
    assert error(tmp_path / name, grey) < 2


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.heic", "a.tiff", "a.avif"])
@pytest.mark.parametrize(
    ("orientation", "stored"), [(2, "FLIP_LEFT_RIGHT"), (3, "ROTATE_180"), (6, "ROTATE_90")]
)
def test_exif_rotation_is_applied_once(tmp_path, picture, name, orientation, stored):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    picture.transpose(Image.Transpose[stored]).save(tmp_path / name, exif=exif.tobytes())
    assert error(tmp_path / name, picture) < 3
    assert b"Exif" not in read_picture(tmp_path / name)


@pytest.mark.parametrize("mode", ["RGBA", "P"])
@pytest.mark.parametrize(("thing", "backdrop"), [((200, 0, 0), 255), ((255, 255, 255), 105)])
def test_a_cut_out_stands_before_a_plain_backdrop(tmp_path, mode, thing, backdrop):
    cut_out = Image.new("RGBA", (64, 64), (0, 255, 0, 0))
    ImageDraw.Draw(cut_out).ellipse((0, 0, 63, 63), (*thing, 255))
    cut_out.convert(mode).save(tmp_path / "a.png")
    seen = pixels(read_picture(tmp_path / "a.png"))
    assert abs(np.concatenate((seen[0], seen[:, 0])) - backdrop).max() < 3
    assert seen[32, 32] == pytest.approx(thing, abs=3)


@pytest.mark.parametrize("opacity", [200, 255])
def test_a_photograph_loses_its_clear_margins_and_corners(tmp_path, picture, opacity):
    framed = Image.new("RGBA", (200, 200))
    framed.paste(picture, (20, 30))
    alpha = Image.new("L", framed.size)
    ImageDraw.Draw(alpha).rounded_rectangle((20, 30, 147, 125), 8, opacity)
    framed.putalpha(alpha)
    framed.save(tmp_path / "a.png")
    assert error(tmp_path / "a.png", picture) < 2


def test_a_wholly_transparent_picture_is_an_empty_view(tmp_path):
    Image.new("RGBA", (8, 8)).save(tmp_path / "a.png")
    assert (pixels(read_picture(tmp_path / "a.png")) == 255).all()


def test_fifty_megapixels_are_scaled_down_and_turned(tmp_path, picture):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 8
    picture.resize((8192, 6144), Image.Resampling.NEAREST).save(tmp_path / "a.jpg", exif=exif)
    assert error(tmp_path / "a.jpg", picture.resize((640, 480)).rotate(90, expand=True)) < 3


@pytest.mark.parametrize("side", [11_000, 20_000])
def test_a_picture_past_the_limit_is_refused_from_its_header(tmp_path, side):
    (tmp_path / "a.pgm").write_bytes(b"P5 %d %d 255\n" % (side, side))
    with pytest.raises(ToddleError, match="at most 120 megapixels"):
        read_picture(tmp_path / "a.pgm")


@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "pgm", "heic", "tiff", "avif"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.7])
def test_a_picture_that_is_cut_short_is_named(tmp_path, picture, extension, kept):
    path = tmp_path / f"broken.{extension}"
    picture.save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ToddleError, match=f"broken.{extension}: cannot read"):
        read_picture(path)
