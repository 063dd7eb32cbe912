"""What ten monitors, one of them frozen, cost a live brain: python -m benchmarks.monitor_load (Linux)

The reaction is the time from a frame's capture until the robot hears the thought about it.
"""

import argparse
import asyncio
import signal
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from benchmarks import monitor_rig as rig
from brain.folder import BrainFolder
from brain.workers.registry import WORKER_NAMES
from bus import loop
from bus.address import ANY_FREE_PORT
from onboard.config import RobotConfig
from onboard.daemon import Daemon
from protocols.mind import Thought
from protocols.robot import Pause
from protocols.topics import DEFAULT_ROBOT
from toddle.live.child import HUB
from toddle.live.crew import Crew
from toddle.live.runner import roster_of
from toddle.live.scripted import ScriptedRobot
from toddle.room import teacher

PAGES = 10
CASES = {"no monitor": 0, "ten pages on one monitor": 1, "ten monitors, a page each": PAGES}
MEASURES = ("reaction, ms", "workers' CPU, ms/s", "hub's CPU, ms/s")
TARGET = 1.05


def cpu_s(processes: list[psutil.Process]) -> float:
    """By Linux's clock for each process, which is finer than the ticks that psutil counts."""
    return sum(time.clock_gettime(~process.pid << 3 | 2) for process in processes)


async def attach(stack: ExitStack, address: str, count: int) -> None:
    monitors = [stack.enter_context(rig.monitor(address)) for _ in range(count)]
    urls = [await rig.last_word_from(monitor) for monitor in monitors] * (PAGES // count)
    await rig.last_word_from(stack.enter_context(rig.python(rig.__name__, *urls)))
    if count > 1:
        await asyncio.sleep(0.5)
        monitors[0].send_signal(signal.SIGSTOP)


async def measure(folder: Path, rounds: int, span_s: float) -> dict[str, list[tuple[float, ...]]]:
    reactions_s: list[float] = []
    results: dict[str, list[tuple[float, ...]]] = {case: [] for case in CASES}

    def note(thought: Thought) -> None:
        if thought.cause == "seen":
            reactions_s.append(time.time() - thought.t_s)

    with Crew(ANY_FREE_PORT, DEFAULT_ROBOT, folder) as crew:
        await crew.start([HUB])
        hub = psutil.Process().children()
        await crew.start(WORKER_NAMES)
        workers = [child for child in psutil.Process().children() if child not in hub]
        config = RobotConfig(hub=crew.address)
        with ScriptedRobot(config, speaker=None, body=None) as pupil:
            await crew.watch_over(pupil.connection.joined(roster_of(WORKER_NAMES)))
            for _, showing in teacher.lessons(rounds=3):
                await pupil.show(showing)
        with Daemon(
            config, rig.DateClock(), speaker=None, body=None, hears=[Thought], on_message=note
        ) as robot:
            robot.robot.signal(0.0, Pause(on=True))  # So that each round gives it the same work.
            sensing = asyncio.create_task(robot.sense([rig.Camera(), rig.Microphone()]))
            for case in list(CASES) * rounds:
                with ExitStack() as stack:
                    if CASES[case]:
                        await attach(stack, crew.address, CASES[case])
                    await asyncio.sleep(2)
                    reactions_s.clear()
                    before_s = cpu_s(workers), cpu_s(hub)
                    await asyncio.sleep(span_s)
                    spent = (cpu_s(workers) - before_s[0]) / span_s, (cpu_s(hub) - before_s[1]) / span_s
                    results[case].append((median(reactions_s), *spent))
            sensing.cancel()
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with TemporaryDirectory() as scratch:
        BrainFolder.open_or_create(folder := Path(scratch) / "brain", senses="builtin")
        results = loop.run(measure(folder, rounds, 2 * rig.LOOP_S))
    print(f"Best of {rounds} interleaved rounds, and its ratio to no monitor (target: under {TARGET})")
    print(f"{'':28}", *(f"{measure:>22}" for measure in MEASURES))
    best = {case: [min(column) for column in zip(*rows, strict=True)] for case, rows in results.items()}
    for case, figures in best.items():
        pairs = zip(figures, best["no monitor"], strict=True)
        print(f"{case:28}", *(f"{1000 * figure:15.2f} {figure / alone:5.2f}×" for figure, alone in pairs))


if __name__ == "__main__":
    main()
