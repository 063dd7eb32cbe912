"""Reward alone teaches four spoken commands, and then corrects one, over the real bus and processes.

python -m benchmarks.sail_reward --data DIR [--births N]
"""

import argparse
import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brain.folder import BrainFolder
from brain.workers.registry import WORKER_NAMES
from bus import loop
from bus.address import ANY_FREE_PORT
from bus.connection import Connection
from onboard.config import RobotConfig
from onboard.drivers.simulated import SimulatedBody
from protocols.base import AUDIO_RATE_HZ, Key
from protocols.robot import Arm, Instruction
from protocols.topics import DEFAULT_ROBOT
from toddle.live.child import HUB
from toddle.live.crew import Crew
from toddle.live.runner import roster_of
from toddle.live.scripted import ScriptedRobot
from toddle.media.sound import read_sound
from toddle.reproduce import trials
from toddle.script import Showing

ACTIONS = ["forward", "backward", "left", "right"]
TRIALS, CORRECTIONS, WINDOW, LEAST = 100, 5, 20, 0.9
_PATIENCE_S = 1.0  # of real time, for the body to move
_HESITATION = np.zeros(AUDIO_RATE_HZ, np.int16)  # The reward then comes two seconds after the word.

Sounds = Sequence[Sequence[NDArray[np.int16]]]
"""Takes of each command."""


class Outcome(NamedTuple):
    trials_to_learn: int | None
    """When 90% of the last twenty trials were first right."""
    obeyed: float
    """Of takes never rewarded, after all the trials."""
    trials_to_correct: int | None
    corrected: float
    others: float


class _Body(SimulatedBody):
    def __init__(self) -> None:
        super().__init__({"body": ACTIONS})
        self.moves: asyncio.Queue[str] = asyncio.Queue()

    def perform(self, effector: str, name: str) -> None:
        self.moves.put_nowait(name)


class _Trainer:
    """Sees only what the body does, and imposes nothing."""

    def __init__(self, robot: ScriptedRobot, body: _Body, seed: int) -> None:
        self._robot, self._body, self._random = robot, body, np.random.default_rng(seed)

    async def train(self, taught: Sounds, asked: Sounds, count: int) -> Outcome:
        wanted = self._random.permutation(ACTIONS).tolist()
        commands = self._random.integers(len(ACTIONS), size=count)
        rights = [await self._trial(taught[command], wanted[command]) for command in commands]
        recent = np.convolve(rights, np.ones(WINDOW), "valid") / WINDOW
        learned_at = next((int(at) + WINDOW for at in np.flatnonzero(recent >= LEAST)), None)
        obeyed = float(np.mean(await self._examine(asked, wanted)))
        wanted[0] = wanted[self._random.integers(1, len(ACTIONS))]
        rights = [await self._trial(taught[0], wanted[0]) for _ in range(CORRECTIONS)]
        corrected, *others = await self._examine(asked, wanted)
        corrected_at = rights.index(True) + 1 if any(rights) else None
        return Outcome(learned_at, obeyed, corrected_at, corrected, float(np.mean(others)))

    async def _trial(self, takes: Sequence[NDArray[np.int16]], wanted: str) -> bool:
        move = await self._say(takes[self._random.integers(len(takes))], "")
        reward = None if move is None else 1.0 if move == wanted else -1.0
        await self._robot.show(Showing(sound=_HESITATION, key="", reward=reward))
        return move == wanted

    async def _examine(self, asked: Sounds, wanted: list[str]) -> list[float]:
        shares = [
            float(np.mean([await self._say(take, "ask") == action for take in takes]))
            for takes, action in zip(asked, wanted, strict=True)
        ]
        await self._robot.show(Showing(sound=np.tile(_HESITATION, 3), key=""))
        return shares

    async def _say(self, sound: NDArray[np.int16], key: Key) -> str | None:
        while not self._body.moves.empty():
            self._body.moves.get_nowait()
        await self._robot.show(Showing(sound=sound, key=key))
        with suppress(TimeoutError):
            return await asyncio.wait_for(self._body.moves.get(), _PATIENCE_S)
        return None


async def train(folder: Path, taught: Sounds, asked: Sounds, seed: int, count: int = TRIALS) -> Outcome:
    BrainFolder.open_or_create(folder, overrides=["sail.reward_mode=true"], seed=seed, senses="builtin")
    body = _Body()

    async def lesson(robot: ScriptedRobot, teacher: Connection) -> Outcome:
        await robot.connection.joined(roster_of(WORKER_NAMES))
        await teacher.joined(robot.connection.members)
        await teacher.command(
            Instruction(boot=robot.connection.boot, t_s=0, expires_s=1, signal=Arm(on=True))
        )
        return await _Trainer(robot, body, seed).train(taught, asked, count)

    with Crew(ANY_FREE_PORT, DEFAULT_ROBOT, folder) as crew:
        await crew.start([HUB, *WORKER_NAMES])
        with (
            ScriptedRobot(RobotConfig(hub=crew.address), speaker=None, body=body) as robot,
            Connection(crew.address, role="teacher", name="trainer") as teacher,
        ):
            return await crew.watch_over(lesson(robot, teacher))


async def _births(data: Path, count: int) -> None:
    outcomes = []
    for seed in range(count):
        words = trials.some_words(data, len(ACTIONS), seed)
        taught, asked = ([[read_sound(path) for path in word[half]] for word in words] for half in (0, 1))
        with TemporaryDirectory(prefix="toddle-") as temporary:
            outcomes.append(each := await train(Path(temporary), taught, asked, seed))
        print(
            f"birth {seed}: 90% at trial {each.trials_to_learn}, then {each.obeyed:.0%} of new takes;",
            f"corrected at trial {each.trials_to_correct}, then {each.corrected:.0%};",
            f"the others {each.others:.0%}",
            flush=True,
        )
    shares = np.mean([(each.obeyed, each.corrected, each.others) for each in outcomes], axis=0)
    print("means: obeyed {:.1%}, corrected {:.1%}, others {:.1%}".format(*shares))
    if shares.min() < LEAST or not all(each.trials_to_learn and each.trials_to_correct for each in outcomes):
        raise SystemExit("a target was missed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--births", type=int, default=8)
    options = parser.parse_args()
    loop.run(_births(options.data, options.births))


if __name__ == "__main__":
    main()
