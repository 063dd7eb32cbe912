"""Streams lessons from a scripted robot to a brain that is running."""

from collections import Counter
from collections.abc import Iterable

import typer

from brain.workers.registry import WORKER_NAMES
from onboard.config import RobotConfig
from onboard.drivers.simulated import SimulatedBody
from toddle.commands.terminal import progress, tell
from toddle.live.runner import roster_of
from toddle.live.scripted import ScriptedRobot
from toddle.script import Showing


async def stream(config: RobotConfig, showings: Iterable[Showing], total: int, speed: float) -> None:
    """Returns once the brain has answered every lesson."""
    learned, concepts = 0, None
    unlearned: Counter[str] = Counter()
    body = SimulatedBody(config.body.action_names) if config.body else None  # A script moves no real motor.
    with ScriptedRobot(config, speaker=None, body=body) as robot:
        tell(f"Waiting for the brain of {config.name} at {config.hub}. Start one with `toddle brain`.")
        await robot.connection.joined(roster_of(WORKER_NAMES))
        with progress("Teaching", total) as step:
            for showing in showings:
                for lesson in (await robot.show(showing, speed)).lessons:
                    learned += lesson.learned
                    concepts = lesson.concepts
                    if not lesson.learned:
                        unlearned[lesson.why] += 1
                step()
    for why, count in unlearned.items():
        tell(f"Not learned ({count:,}): {why}")
    typer.echo(f"Lessons: {learned:,} learned, {unlearned.total():,} not learned")
    if concepts is not None:
        typer.echo(f"Concepts: {concepts:,}")
