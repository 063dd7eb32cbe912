"""From the end of a spoken command to the action at the body, over the real bus with CURVE.

Targets: under 250 ms in all, of which computing and transport take under 10 ms at p99 with builtin senses
and 40 ms with pretrained. A toy and a face move throughout, and every fourth command follows a lesson.
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.live_rig import Pairs, Robot, Script, school, script, spread_ms, stereo_film
from benchmarks.ops_common import background, free_address
from bus import loop
from protocols.topics import DEFAULT_ROBOT

TOTAL_S = 0.25
COMPUTING_S = {"builtin": 0.01, "pretrained": 0.04}


async def _meets_targets(address: str, senses: str, play: Script, pairs: Pairs) -> bool:
    robot = Robot(address, DEFAULT_ROBOT)
    with robot.daemon:
        await robot.ready()
        await robot.live(play, pairs)
    rights, totals_s, computing_s = zip(*robot.reactions(play), strict=True)
    print(
        f"{senses}: acted on {len(rights)} of {len(play.commands)} commands, {sum(rights)} rightly, beside "
        f"{robot.lessons} lessons of a name and {len(robot.frame_ages_s)} of {robot.frames} frames\n"
        f"  in all:                  {spread_ms(totals_s)} ms (median / p99 / worst)\n"
        f"  computing and transport: {spread_ms(computing_s)} ms",
        flush=True,
    )
    return max(totals_s) < TOTAL_S and np.percentile(computing_s, 99) < COMPUTING_S[senses]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--senses", nargs="+", choices=COMPUTING_S, default=list(COMPUTING_S))
    parser.add_argument("--commands", type=int, default=100)
    parser.add_argument("--lesson-every", type=int, default=4, help="0 for no lessons")
    parser.add_argument("--rate", type=int, default=48_000, help="of the sound card, in Hz")
    options, met = parser.parse_args(), True
    pairs = stereo_film(options.data, restless=True)
    play = script(
        options.data, options.commands, lesson_every=options.lesson_every, pause_s=0.5, rate_hz=options.rate
    )
    for senses in options.senses:
        with TemporaryDirectory() as temporary:
            scratch, address = Path(temporary), free_address()
            os.environ["TODDLE_KEYS"] = str(scratch / "keys")
            brain = school(options.data, scratch, senses)
            with background(scratch / "log", "brain", "--brain", brain, "--hub", address, "--locked"):
                met &= loop.run(_meets_targets(address, senses, play, pairs))
    if not met:
        raise SystemExit("a target was missed")


if __name__ == "__main__":
    main()
