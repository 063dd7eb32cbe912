import pytest

from tests.onboard.mishaps import MISHAPS, time_to_stop_s
from tests.wire import on_loop


@pytest.mark.parametrize(
    ("body", "mishap"),
    [*(("irobot", mishap) for mishap in MISHAPS), ("arduino", "daemon SIGKILL"), ("waveshare", "link cut")],
)
@on_loop
async def test_the_wheels_stop_and_stay_stopped(tmp_path, body, mishap):
    """The order was for 30 s, and the Arduino's own watchdog takes 2. benchmarks.onboard_stop times it."""
    assert await time_to_stop_s(tmp_path, body, mishap) < 1.8
