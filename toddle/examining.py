"""Asks a brain about every word, picture and command in some scenes, each on its own."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from toddle.asking import ask
from toddle.inprocess import Runner
from toddle.scenes import Scene
from toddle.scoring import Beliefs
from toddle.script import Showing


@dataclass
class Examination:
    runner: Runner
    words: dict[str, list[Beliefs]] = field(default_factory=lambda: defaultdict(list))
    pictures: dict[str, list[Beliefs]] = field(default_factory=lambda: defaultdict(list))
    actions: dict[str, Counter[str | None]] = field(default_factory=lambda: defaultdict(Counter))
    """For each action that was wanted, how often each was taken."""

    def examine(self, scene: Scene, showings: Iterable[Showing]) -> None:
        """A scene with an action is a command. It names a thing as well only if it has a label."""
        names_a_thing = scene.notes.action is None or scene.notes.label is not None
        shown: set[int] = set()
        glimpses: list[Beliefs] = []
        spoken = False
        for showing in showings:
            said = len(showing.sound) > 0
            spoken |= said
            if said and showing.action is not None:
                self.actions[showing.action][ask(self.runner, [showing]).action] += 1
            if not names_a_thing:
                continue
            if said:
                word = Showing(sound=showing.sound, speech=showing.speech)
                self.words[scene.label].append(ask(self.runner, [word]).heard)
            if showing.video:
                seen = ask(self.runner, [Showing(video=showing.video)]).seen
                (self.pictures[scene.label] if said else glimpses).append(seen)
            for jpeg in showing.pictures:
                if hash(jpeg) not in shown:
                    shown.add(hash(jpeg))
                    self.pictures[scene.label].append(ask(self.runner, [Showing(pictures=(jpeg,))]).seen)
        if not spoken:  # Between the words of a video, the thing may be out of view.
            self.pictures[scene.label] += glimpses

    @property
    def action_accuracy(self) -> float | None:
        asked = sum(taken.total() for taken in self.actions.values())
        return sum(taken[wanted] for wanted, taken in self.actions.items()) / asked if asked else None
