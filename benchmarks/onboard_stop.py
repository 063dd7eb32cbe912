"""How long the wheels take to stop: python -m benchmarks.onboard_stop

Target: under 500 ms, from the mishap until the emulated firmware has its order to stop.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bus import loop
from tests.onboard.firmware import FIRMWARE
from tests.onboard.mishaps import MISHAPS, time_to_stop_s

TARGET_MS = 500


def slowest_ms(body: str, mishap: str, trials: int) -> float:
    with TemporaryDirectory() as folder:
        return 1000 * max(loop.run(time_to_stop_s(Path(folder), body, mishap)) for _ in range(trials))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=3)
    trials = parser.parse_args().trials
    print(f"Slowest of {trials}, in ms\n{'':22}" + "".join(f"{body:>11}" for body in FIRMWARE))
    worst_ms = 0.0
    for mishap in MISHAPS:
        row_ms = [slowest_ms(body, mishap, trials) for body in FIRMWARE]
        print(f"{mishap:22}" + "".join(f"{time_ms:11.0f}" for time_ms in row_ms), flush=True)
        worst_ms = max(worst_ms, *row_ms)
    sys.exit(worst_ms >= TARGET_MS)


if __name__ == "__main__":
    main()
