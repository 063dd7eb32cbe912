"""The simulation of section 4.2: one cascade sees a thing and names it, and another learns from both."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from brain.hmm.cascade import Cascade
from brain.hmm.categorical import CategoricalHMM
from brain.hmm.gaussian import GaussianHMM
from brain.hmm.lanes import Floats
from toddle.reproduce.experiment import new_figure
from toddle.reproduce.sources import counterparts, gaussian

N_THINGS = 3
N_SAMPLES = 30_000
METHODS = {"RMLE": "rmle", "Default": "stepwise"}


def _mostly(share: float, shift: int = 0) -> Floats:
    """Rows that give `share` to one entry, and the rest evenly to the others."""
    return np.where(np.roll(np.eye(N_THINGS), shift, axis=1), share, (1 - share) / (N_THINGS - 1))


def world() -> GaussianHMM:
    """Three things that come into view. The paper gives no numbers for this simulation, so these are ours."""
    return gaussian(_mostly(0.9), [[0.0, 0.0], [4.0, 0.0], [2.0, 3.5]], np.full((N_THINGS, 2), 0.8))


def human() -> Cascade:
    """Sees the world as it is. Left alone, its voice would move briskly from each word to the next."""
    voice = gaussian(_mostly(0.6, shift=1), [[-3, 0], [0, 3], [3, 0]], np.full((N_THINGS, 2), 0.6))
    concept = CategoricalHMM(N_THINGS)
    concept.transmat_, concept.emissionprob_ = _mostly(0.85), [_mostly(0.9), _mostly(0.9)]
    return Cascade(concept, {"sight": world(), "sound": voice})


def lesson(teacher: Cascade, n_samples: int, rng: np.random.Generator) -> dict[str, Floats]:
    """Steps 1 and 2: things are shown, and the teacher recognises each and says something for it."""
    sights = world().sample(n_samples, rng)[0]
    concepts = teacher.filter({"sight": sights}).argmax(axis=1)
    return {"sight": sights, "sound": teacher.generate(concepts, rng)["sound"]}


def taught_by(teacher: Cascade, method: str, rng: np.random.Generator, n_samples: int = N_SAMPLES) -> Cascade:
    """Step 3: a newborn robot classifies and learns each sight and sound, and then the pair of classes."""
    senses = {name: GaussianHMM(N_THINGS, method=method, random_state=rng) for name in teacher.senses}
    robot = Cascade(CategoricalHMM(N_THINGS, method=method, random_state=rng), senses)
    return robot.partial_fit(lesson(teacher, n_samples, rng))


class Knowledge(NamedTuple):
    """A cascade's parameters, with its states in the order of the human's."""

    sight_means: Floats
    sound_means: Floats
    sight_transitions: Floats
    sound_transitions: Floats
    concept_transitions: Floats
    concept_to_sight: Floats
    concept_to_sound: Floats

    def gaps(self, other: "Knowledge") -> Floats:
        """The largest difference in each part."""
        return np.array([np.abs(mine - theirs).max() for mine, theirs in zip(self, other, strict=True)])


PARTS = [name.replace("_", " ").capitalize() for name in Knowledge._fields]


def _sense(cascade: Cascade, name: str) -> GaussianHMM:
    sense = cascade.senses[name]
    assert isinstance(sense, GaussianHMM)
    return sense


def knowledge(cascade: Cascade) -> Knowledge:
    sight, sound = _sense(cascade, "sight"), _sense(cascade, "sound")
    sights, sounds = (
        counterparts(_sense(human(), name).means_, _sense(cascade, name).means_)
        for name in ("sight", "sound")
    )
    to_sight, to_sound = cascade.concept.emissionprob_
    concepts = counterparts(np.eye(N_THINGS), to_sight[:, sights])
    return Knowledge(
        sight.means_[sights],
        sound.means_[sounds],
        sight.transmat_[np.ix_(sights, sights)],
        sound.transmat_[np.ix_(sounds, sounds)],
        cascade.concept.transmat_[np.ix_(concepts, concepts)],
        to_sight[np.ix_(concepts, sights)],
        to_sound[np.ix_(concepts, sounds)],
    )


def naming_accuracy(speaker: Cascade, rng: np.random.Generator) -> float:
    """How often, shown a thing, it says what the human would take for that thing's word."""
    sights, things = world().sample(5_000, rng)
    said = speaker.generate(speaker.filter({"sight": sights}).argmax(axis=1), rng)["sound"]
    heard = np.linalg.norm(said[:, None] - _sense(human(), "sound").means_, axis=2).argmin(axis=1)
    return float(np.mean(heard == things))


def plot(minds: dict[str, Knowledge]) -> Figure:
    """Every table of probabilities, a row for each mind."""
    figure = new_figure(12, 2.4 * len(minds))
    for panels, (name, mind) in zip(figure.subplots(len(minds), 5), minds.items(), strict=True):
        for axes, table, part in zip(panels, mind[2:], PARTS[2:], strict=True):
            axes.imshow(table, vmin=0, vmax=1, cmap="Blues")
            for (row, column), value in np.ndenumerate(table):
                axes.text(
                    column, row, f"{value:.2f}", ha="center", va="center", color="w" if value > 0.55 else "k"
                )
            axes.set(xticks=[], yticks=[], title=part if name == next(iter(minds)) else "")
        panels[0].set_ylabel(name, fontsize="large")
    return figure
