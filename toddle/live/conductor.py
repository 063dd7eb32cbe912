"""The demo: a simulated teacher gives a scripted robot lessons, an exam, and things to name."""

import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from itertools import islice
from pathlib import Path

from typer import echo

from brain.workers.registry import WORKER_NAMES
from bus.address import ANY_FREE_PORT
from onboard.config import RobotConfig
from onboard.drivers.simulated import SimulatedSpeaker
from protocols.care import Rename
from protocols.mind import Thought
from protocols.topics import DEFAULT_ROBOT
from toddle.commands.terminal import progress, tell
from toddle.lesson_log import LessonLog
from toddle.live.child import HUB
from toddle.live.crew import Crew
from toddle.live.hosting import STARTING, until_ready
from toddle.live.scripted import Response, ScriptedRobot
from toddle.monitor.hosting import hosted_monitor
from toddle.monitor.playroom import Playroom
from toddle.monitor.remote import Remote
from toddle.room import teacher
from toddle.scoring import Beliefs, mark
from toddle.script import Showing

_TOYS = len(teacher.NAMES)
_ROUNDS = len(teacher.TAUGHT_TAKES)
_QUESTIONS = 2 * _TOYS * len(teacher.EXAM_TAKES)
_TOYS_TO_NAME = 3
_GLANCES = 6  # Of one photograph: over two seconds, and the robot wants one of steady view before it speaks.
_NAMING_SPEED = 2.0  # Actions expire on the robot's clock, so it must not race ahead of them.


async def conduct(folder: Path, seed: int, *, learning: bool, log: LessonLog | None, stay: bool) -> None:
    echo(f"This is a simulation: {_TOYS} rendered toys, named by a synthetic voice.")
    echo("The bus and the brain are real. The brain gets only pixels and sound, never a label.")
    speaker = SimulatedSpeaker()
    with Crew(ANY_FREE_PORT, DEFAULT_ROBOT, folder, learning=learning) as crew:
        await crew.start([HUB, *WORKER_NAMES])
        config = RobotConfig(hub=crew.address)
        props: dict[str, Mapping[str, Callable[[], None]]] = {}  # None until the class is over.
        browse = sys.stdout.isatty()
        async with hosted_monitor(crew.address, DEFAULT_ROBOT, open_browser=browse, props=props) as url:
            echo(f"Monitor: {url}")
            tell(STARTING)
            with ScriptedRobot(config, speaker=speaker, body=None) as robot:
                names = await crew.watch_over(_Class(robot, speaker, seed, log).hold())
            if not stay:
                echo("To teach this robot yourself, from the monitor's page, run `toddle demo --stay`.")
                return
            await crew.watch_over(_label(crew.address, names if learning else {}))
            room = Playroom(seed)
            props.update(room.props)
            echo(f"\nThe room stays open until Ctrl-C. Teach the robot yourself at {url}")
            await crew.watch_over(room.serve(config))


async def _label(address: str, names: dict[int, str]) -> None:
    """Names for the page to show. No learner sees them."""
    remote = Remote(address, DEFAULT_ROBOT, "teacher")
    with remote.connection:
        await remote.connection.joined()
        for concept, name in names.items():
            await remote.edit(Rename(concept=concept, name=name))


class _Class:
    def __init__(
        self, robot: ScriptedRobot, speaker: SimulatedSpeaker, seed: int, log: LessonLog | None
    ) -> None:
        self._robot = robot
        self._speaker = speaker
        self._seed = seed
        self._log = log
        self._words_said: dict[bytes, str] = {}

    async def hold(self) -> dict[int, str]:
        """Gives the toy that each concept stood for in the exam."""
        await until_ready(self._robot.connection, WORKER_NAMES)
        await self._teach()
        answers = await self._examine()
        _report(answers)
        await self._let_it_speak()
        echo("\nA simulation is easier than life. The README's figures come from real data.")
        return {
            thought.concept: name
            for name, _, response in answers
            for thought in response.thoughts
            if thought.key == "ask" and thought.concept is not None
        }

    async def _teach(self) -> None:
        echo("\nLessons. In each round every toy is shown and named once, and the robot guesses first.")
        echo("  round   knew the word   knew the toy   concepts")
        showings = teacher.lessons(self._seed, _ROUNDS)
        for number in range(1, _ROUNDS + 1):
            lessons = []
            with progress(f"Round {number}", _TOYS) as step:
                for name, showing in islice(showings, _TOYS):
                    response = await self._robot.show(showing)
                    self._words_said.update((utterance.pcm, name) for utterance in response.utterances)
                    lessons += response.lessons
                    step()
            if self._log:
                for lesson in lessons:
                    self._log.write(lesson)
            known = [lesson for lesson in lessons if lesson.concept is not None]
            heard = sum(lesson.heard == lesson.concept for lesson in known)
            seen = sum(lesson.seen == lesson.concept for lesson in known)
            concepts = lessons[-1].concepts if lessons else 0
            echo(f"  {number:5}   {_tally(heard):13}   {_tally(seen):12}   {concepts:8}")

    async def _examine(self) -> list[tuple[str, Showing, Response]]:
        answers = []
        with progress("Exam", _QUESTIONS) as step:
            for name, showing in teacher.exam(self._seed):
                answers.append((name, showing, await self._robot.show(showing)))
                step()
        return answers

    async def _let_it_speak(self) -> None:
        echo("\nThe teacher holds up toys in silence.")
        self._robot.mute(False)
        views = ((name, showing) for name, showing in teacher.exam(self._seed) if showing.visible)
        for name, view in islice(views, _TOYS_TO_NAME):
            self._speaker.said.clear()
            await self._robot.show(Showing(pictures=view.pictures * _GLANCES, key=""), _NAMING_SPEED)
            # The robot speaks with a clip that it remembers, so the teacher can tell which word that is.
            words = [f'"{self._words_said.get(pcm, "a word from before")}"' for pcm in self._speaker.said]
            echo(f"  Shown the {name}, the robot says {', '.join(words) or 'nothing'}.")


def _tally(count: int) -> str:
    return f"{'#' * count:.<{_TOYS}} {count}/{_TOYS}"


def _report(answers: list[tuple[str, Showing, Response]]) -> None:
    words: dict[str, list[Beliefs]] = defaultdict(list)
    pictures: dict[str, list[Beliefs]] = defaultdict(list)
    for name, showing, response in answers:
        cause, given = ("seen", pictures) if showing.visible else ("heard", words)
        given[name].append(_last_beliefs(response.thoughts, cause))
    marks = mark(words, pictures)
    echo(f"\nExam, on {len(answers) // 2} clips and {len(answers) // 2} views that were not taught.")
    echo(f"  Words recognised: {marks.word_accuracy:.0%}")
    echo(f"  Toys recognised:  {marks.picture_accuracy:.0%}")
    echo(f"Score: {marks.picking:.0%} of words pick their toy out of {_TOYS} (chance: {marks.chance:.0%}).")


def _last_beliefs(thoughts: list[Thought], cause: str) -> Beliefs:
    asked = [thought for thought in thoughts if thought.cause == cause and thought.key == "ask"]
    return asked[-1].beliefs if asked else {}
