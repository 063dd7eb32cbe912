import cv2
import numpy as np
import pytest

from brain.senses.decoding import decode


@pytest.mark.parametrize("still", [False, True])
@pytest.mark.parametrize(("width", "decoded"), [(200, 200), (640, 320), (1920, 480), (4000, 500)])
def test_a_picture_is_halved_while_enough_remains(width, decoded, still):
    picture = np.full((width // 5, width, 3), 90, np.uint8)
    for progressive in (0, 1):
        jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_PROGRESSIVE, progressive])[1].tobytes()
        assert decode(jpeg, still=still).shape == (decoded // 5, decoded, 3)


@pytest.mark.parametrize("junk", [b"", b"\xff\xd8", b"\xff" * 100, b"\xff\xd8\xff\xe0" + bytes(100)])
def test_what_is_no_picture_gives_none(junk):
    assert decode(junk) is None
