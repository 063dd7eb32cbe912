"""Any picture becomes an upright colour JPEG, no larger than a camera's frame."""

import io
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageStat, UnidentifiedImageError
from pillow_heif import register_heif_opener

from protocols.errors import ToddleError
from toddle.media.kinds import unreadable

LONG_SIDE_PX = 640
MAX_MEGAPIXELS = 120

_FORMATS = ("JPEG", "PNG", "HEIF", "PPM", "BMP", "GIF", "WEBP", "TIFF", "AVIF")
_PALE = 215  # A cut-out that is brighter than this on average would vanish against white.
_WHOLE_PHOTOGRAPH = 0.95  # What fills this much of its box is no cut-out, but has clear margins or corners.
_CUT_OUT_MARGIN = 0.2

register_heif_opener()


def read_picture(path: Path) -> bytes:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_MEGAPIXELS * 1e6:
                raise Image.DecompressionBombError
            return to_jpeg(_opaque(ImageOps.exif_transpose(_shrunk(image))))
    except Image.DecompressionBombError:
        raise ToddleError(f"{path}: a picture may have at most {MAX_MEGAPIXELS} megapixels") from None
    except UnidentifiedImageError:
        raise unreadable(path, "it is damaged, or is not a picture") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise unreadable(path, error) from error


def to_jpeg(image: Image.Image) -> bytes:
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=95, subsampling="4:4:4", comment=b"")
    return encoded.getvalue()


def fitted_size(width: int, height: int) -> tuple[int, int]:
    scale = min(1.0, LONG_SIDE_PX / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def _shrunk(image: Image.Image) -> Image.Image:
    """Eight bits deep and at most `LONG_SIDE_PX`, with its EXIF data."""
    image.draft(None, fitted_size(*image.size))  # A JPEG can be decoded at an eighth of its size.
    image.load()
    if image.mode.startswith(("I", "F")):
        image = _eight_bits(image)
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode == "L" else "RGB"
    if image.mode != mode:
        image = image.convert(mode)
    return image.resize(fitted_size(*image.size), Image.Resampling.BICUBIC, reducing_gap=2.0)


def _eight_bits(image: Image.Image) -> Image.Image:
    """Pillow would clip deep grey to white. Cameras store 10 or 12 bits in 16, so find the depth in use."""
    levels = np.nan_to_num(np.asarray(image, np.float32), copy=False)
    white = 2.0 ** np.ceil(np.log2(max(float(levels.max()), 1.0)))
    grey = Image.fromarray((levels * np.float32(256 / white)).clip(0, 255).astype(np.uint8))
    grey.info = {key: value for key, value in image.info.items() if key != "transparency"}
    return grey


def _opaque(image: Image.Image) -> Image.Image:
    """Sight takes the colours at a picture's edges for its backdrop, so they must not be the thing's."""
    if image.mode != "RGBA":
        return image.convert("RGB")
    image = image.crop(image.getbbox())
    alpha = image.getchannel("A")
    shown = np.asarray(alpha) > 127
    if shown.mean() > _WHOLE_PHOTOGRAPH:
        pixels = np.array(image.convert("RGB"))
        rim = shown.copy()
        rim[1:-1, 1:-1] = False
        pixels[~shown] = np.median(pixels[rim if rim.any() else shown], axis=0)
        return Image.fromarray(pixels)
    margin = round(_CUT_OUT_MARGIN * max(image.size))
    pale = ImageStat.Stat(image.convert("L"), alpha).mean[0] > _PALE
    size = image.width + 2 * margin, image.height + 2 * margin
    backdrop = Image.new("RGB", size, "dimgrey" if pale else "white")
    backdrop.paste(image, (margin, margin), alpha)
    return backdrop.resize(fitted_size(*size))
