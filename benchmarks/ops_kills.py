"""Kills the hub and the workers with SIGKILL while a robot is being taught, and then examines the brain.

Each part is a `toddle brain NAME` of its own, as in Docker, and they start in a random order. Half of the
kills of workers come at a random moment, and half as soon as the victim's SQLite log is written to. As a
person would, the teacher waits until the brain is back, and repeats a showing that was not reported as
learned.
"""

import asyncio
import json
import random
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from benchmarks.command_line import toddle
from benchmarks.ops_common import background, free_address, parser_for, records, report, until
from brain.workers.registry import WORKER_NAMES
from bus import loop
from bus.connection import Connection
from bus.hub import HUB
from protocols.mind import Lesson
from toddle.live.runner import roster_of
from toddle.room import teacher
from toddle.script import Showing, play

_SPEED = 4.0
_ANSWER_S = 3.0  # Longer than hearing and concepts wait before they resend.
_SAVE_WITHIN_S = 1.5


class Class:
    def __init__(self, address: str, brain: Path, hosts: dict[str, int], rng: random.Random) -> None:
        self.lessons: list[Lesson] = []
        self.tally: Counter[str] = Counter()
        self._brain, self._hosts, self._rng = brain, hosts, rng
        self._now_s = 0.0
        self._robot = Connection(
            address,
            role="robot",
            name="onboard",
            hears=[Lesson],
            on_message=lambda it: self.lessons.append(it.body),
        )

    async def hold(self, showings: list[Showing], kills: int) -> None:
        doomed = set(self._rng.sample(range(len(showings)), kills))
        with self._robot:
            await until(self._is_whole)
            for number, showing in enumerate(showings):
                kill = number in doomed
                while not await self._show(showing, kill):
                    kill = False
                    self.tally["showings repeated"] += 1

    def _is_whole(self) -> bool:
        return set(roster_of(WORKER_NAMES)) <= set(self._robot.members)

    async def _show(self, showing: Showing, kill: bool) -> bool:
        start_s, began_s = self._now_s, time.monotonic()
        self._now_s += showing.duration_s
        killing = (
            asyncio.create_task(asyncio.to_thread(self._kill, showing.duration_s / _SPEED)) if kill else None
        )
        for captured in play([showing], self._robot.boot, start_s):
            await asyncio.sleep(max(0.0, began_s + (captured.t_s - start_s) / _SPEED - time.monotonic()))
            self._robot.publish(captured)
        if killing:
            await killing
            with suppress(TimeoutError):
                await until(lambda: not self._is_whole() or self._robot.quiet_s > 0.2, patience_s=1.0)
            await until(lambda: self._is_whole() and self._robot.quiet_s < 0.15)
        with suppress(TimeoutError):
            await until(lambda: any(lesson.t_s >= start_s for lesson in self.lessons), _ANSWER_S)
        return any(lesson.t_s >= start_s and lesson.concept is not None for lesson in self.lessons)

    def _kill(self, within_s: float) -> None:
        name = self._rng.choice(sorted(self._hosts))
        (victim,) = psutil.Process(self._hosts[name]).children()
        if name != HUB and self._rng.random() < 0.5:
            log = self._brain / f"{name}.sqlite-wal"
            written_ns, deadline_s = log.stat().st_mtime_ns, time.monotonic() + _SAVE_WITHIN_S
            while (quiet := log.stat().st_mtime_ns == written_ns) and time.monotonic() < deadline_s:
                time.sleep(0.0001)
            self.tally["kills as the log was written"] += not quiet
        else:
            time.sleep(self._rng.uniform(0, 1.2 * within_s))
        victim.kill()
        self.tally[f"kills of {name}"] += 1


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=17, help="of six showings, each with at most one kill")
    options = parser.parse_args()
    rng = random.Random(options.seed)
    showings = [showing for _, showing in teacher.lessons(options.seed, options.rounds)]

    with tempfile.TemporaryDirectory() as scratch:
        exam = teacher.write_lessons(Path(scratch, "exam"), exam=True)

        def trial(brain: Path, kills: int) -> tuple[Class, float]:
            address, hosts = free_address(), {}

            async def teach() -> Class:
                class_ = Class(address, brain, hosts, rng)
                await class_.hold(showings, kills)
                return class_

            with ExitStack() as stack:
                for name in rng.sample([HUB, *WORKER_NAMES], 1 + len(WORKER_NAMES)):
                    arguments = ("brain", name, "--brain", brain, "--senses", "builtin", "--hub", address)
                    hosts[name] = stack.enter_context(background(brain.with_suffix(".log"), *arguments)).pid
                    time.sleep(rng.uniform(0, 0.3))
                try:
                    class_ = loop.run(teach())
                except (TimeoutError, psutil.Error, ValueError):
                    raise SystemExit(brain.with_suffix(".log").read_text()[-5000:]) from None
            return class_, json.loads(toddle("exam", exam, "--brain", brain, "--json"))["picking"]

        brain = Path(scratch, "shaken")
        shaken, score = trial(brain, options.kills)
        _, calm_score = trial(Path(scratch, "calm"), 0)
        kept = records(brain)
        learned = [lesson.episode for lesson in shaken.lessons if lesson.learned]
        lost = [episode for episode in learned if ("concepts", "episode", episode) not in kept]
        log = brain.with_suffix(".log").read_text()
        restarts = log.count("starting it again")
        figures = {
            **dict(sorted(shaken.tally.items())),
            "restarts": restarts,
            "lessons reported": len(set(learned)),
            "reports repeated after a kill": len(learned) - len(set(learned)),
            "lessons lost": len(lost),
            "lessons kept": sum(key[:2] == ("concepts", "episode") for key in kept),
            "picking": score,
            "picking, undisturbed": calm_score,
        }
    report(
        figures,
        {
            "every reported lesson is kept": not lost,
            "only the kills cause restarts": restarts == options.kills == log.count("killed by signal 9"),
            "the score is within 3 points": score >= calm_score - 0.03,
        },
    )


if __name__ == "__main__":
    main()
