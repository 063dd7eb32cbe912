"""How many live robots does this computer serve in time, beside their simulated bodies?

Each sends stereo 640x480 at 15 frames a second, stereo sound and touch, and gets a command every two seconds.
In time means that 99% of frames have their thought within 200 ms, that every command is heard, and that
every action comes within 250 ms.
"""

import argparse
import asyncio
import os
import shutil
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.live_rig import Pairs, Robot, school, script, spread_ms, stereo_film
from benchmarks.ops_common import background, free_address
from benchmarks.reaction import TOTAL_S
from benchmarks.throughput import RATE_HZ
from bus import loop
from onboard.supervision import together
from protocols.base import AUDIO_RATE_HZ

TARGET = 10
FRAME_S = 0.2


def _cpu_s(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


async def _in_time(
    address: str, names: list[str], pid: int, options: argparse.Namespace, pairs: Pairs
) -> bool:
    plays = [
        script(options.data, options.commands, lesson_every=0, pause_s=1.5, rate_hz=AUDIO_RATE_HZ, seed=seed)
        for seed in range(len(names))
    ]
    with ExitStack() as stack:
        robots = [Robot(address, name) for name in names]
        for robot in robots:
            stack.enter_context(robot.daemon)
        await together(robot.ready() for robot in robots)
        brains = [psutil.Process(pid), *psutil.Process(pid).children()]
        delays_s = np.random.default_rng(0).uniform(0, 2, len(robots))
        living = together(
            robot.live(play, pairs[RATE_HZ * at :] + pairs[: RATE_HZ * at], delay_s)
            for at, (robot, play, delay_s) in enumerate(zip(robots, plays, delays_s.tolist(), strict=True))
        )

        async def cores() -> np.ndarray:
            """Of the brains and of the bodies, while every robot is at work."""
            await asyncio.sleep(max(delays_s))
            before = np.array([_cpu_s(brains), time.process_time(), time.monotonic()])
            await asyncio.sleep(min(len(play.sound) for play in plays) / AUDIO_RATE_HZ - max(delays_s))
            spent = np.array([_cpu_s(brains), time.process_time(), time.monotonic()]) - before
            return spent[:2] / spent[2]

        (brain_cores, body_cores), _ = await asyncio.gather(cores(), living)
    memory_gb = sum(process.memory_full_info().pss for process in brains) / 1e9
    ages_s, frames = (
        [age for robot in robots for age in robot.frame_ages_s],
        sum(robot.frames for robot in robots),
    )
    reactions = [each for robot, play in zip(robots, plays, strict=True) for each in robot.reactions(play)]
    totals_s, prompt = [each.total_s for each in reactions], sum(age < FRAME_S for age in ages_s)
    commands, heard = options.commands * len(names), sum(robot.words for robot in robots)
    met = prompt >= 0.99 * frames and heard >= commands and max(totals_s, default=np.inf) < TOTAL_S
    print(
        f"{len(names)} robot(s): {'in time' if met else 'NOT in time'}. The brains take {brain_cores:.2f} "
        f"cores and {memory_gb:.1f} GB, and bodies {body_cores:.2f} cores\n"
        f"  frames:   {len(ages_s)} of {frames} answered, {prompt} in time, in {spread_ms(ages_s)} ms "
        "(median / p99 / worst)\n"
        f"  commands: {heard} of {commands} heard, {len(reactions)} acted on, "
        f"{sum(each.right for each in reactions)} rightly, in {spread_ms(totals_s)} ms, of which "
        f"computing and transport {spread_ms([each.computing_s for each in reactions])} ms",
        flush=True,
    )
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--robots", type=int, nargs="+", help="default: 1, 10, and then until no more fit")
    parser.add_argument("--commands", type=int, default=10, help="for each robot")
    parser.add_argument("--restless", action="store_true", help="a toy and a face never stop moving")
    parser.add_argument("--locked", action="store_true", help="with CURVE, at both ends")
    options = parser.parse_args()
    pairs = stereo_film(options.data, restless=options.restless)
    with TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        os.environ["TODDLE_KEYS"] = str(scratch / "keys")
        schooled = school(options.data, scratch, "builtin")

        def fit(count: int) -> bool:
            address, brains, names = free_address(), scratch / str(count), [f"r{n}" for n in range(count)]
            for name in names:
                shutil.copytree(schooled, brains / name if count > 1 else brains)
            flags = [*(f"--robot={name}" for name in names), *["--locked"] * options.locked]
            with background(scratch / "log", "brain", "--brain", brains, "--hub", address, *flags) as host:
                return loop.run(_in_time(address, names, host.pid, options, pairs))

        fits = {count: fit(count) for count in options.robots or (1, TARGET)}
        if not options.robots:
            count, step = TARGET, 2 if fits[TARGET] else -2
            while fits[count] == fits[TARGET] and (count := count + step) > 1:
                fits[count] = fit(count)
    print(f"The most that fit: {max((count for count, met in fits.items() if met), default=0)}")
    if not fits.get(TARGET, True):
        raise SystemExit("a target was missed")


if __name__ == "__main__":
    main()
