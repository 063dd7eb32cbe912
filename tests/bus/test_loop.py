import asyncio
import signal

import pytest

from bus import loop


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: 1 / 0, ZeroDivisionError),
        (lambda: signal.raise_signal(signal.SIGTERM), KeyboardInterrupt),
        (lambda: signal.raise_signal(signal.SIGINT), KeyboardInterrupt),
    ],
)
def test_a_signal_or_a_failed_callback_ends_the_program_after_it_cleans_up(call, error):
    cleaned = []

    async def main():
        asyncio.get_running_loop().call_soon(call)
        try:
            await asyncio.sleep(20)
        finally:
            cleaned.append(True)

    before = signal.getsignal(signal.SIGTERM)
    with pytest.raises(error):
        loop.run(main())
    assert cleaned
    assert signal.getsignal(signal.SIGTERM) == before
