"""One sitting of lessons from files, in this process."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator

from protocols.mind import Lesson
from toddle.inprocess import Runner
from toddle.scenes import Scene
from toddle.script import Showing


def teach(runner: Runner, showings: Iterable[tuple[Scene, Showing]]) -> Iterator[tuple[Scene, Lesson]]:
    """Each lesson's outcome, with the scene that it came from. The runner gets the showings alone."""
    scenes: list[Scene] = []
    starts_s = [0.0]

    def unnamed() -> Iterator[Showing]:
        for scene, showing in showings:
            scenes.append(scene)
            starts_s.append(starts_s[-1] + showing.duration_s)
            yield showing

    for message in runner.play(unnamed()):
        if isinstance(message, Lesson):
            yield scenes[bisect_right(starts_s, message.t_s, hi=len(scenes)) - 1], message
