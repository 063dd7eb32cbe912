"""Puts showings to a brain under the ask key, and gathers its answer."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from protocols.mind import Thought
from protocols.robot import VOICE, Action, Frame
from toddle.inprocess import Runner
from toddle.scoring import Beliefs, best_concept
from toddle.script import Showing


@dataclass(frozen=True)
class Answer:
    heard: Beliefs
    seen: Beliefs
    action: str | None

    @property
    def beliefs(self) -> dict[int, float]:
        """Both senses together, likeliest first, by Dempster's rule.

        A sense that is absent, or to which the input is unknown, leaves the answer to the other.
        """
        heard, seen = self.heard, self.seen
        unheard, unseen = (max(0.0, 1 - sum(beliefs.values())) for beliefs in (heard, seen))
        joint = {
            concept: heard.get(concept, 0) * (seen.get(concept, 0) + unseen) + unheard * seen.get(concept, 0)
            for concept in sorted({*heard, *seen})
        }
        total = (sum(joint.values()) + unheard * unseen) * (
            1 + 1e-12
        )  # Rounding must not take the sum past 1.
        ranked = sorted(joint.items(), key=lambda item: -item[1])
        return {concept: weight / total for concept, weight in ranked if weight > 0}

    @property
    def concept(self) -> int | None:
        return best_concept(self.beliefs)


def ask(runner: Runner, showings: Iterable[Showing]) -> Answer:
    """The answer owes nothing to earlier questions. Imposed actions and rewards are left out."""
    picture_at: dict[float, int] = {}
    heard: list[Beliefs] = []
    seen: dict[int, Thought] = {}
    action = None
    questions = (replace(showing, key="ask", action=None, reward=None) for showing in showings)
    for message in runner.play(questions):
        if isinstance(message, Frame):
            picture_at[message.t_s] = hash(message.jpeg)
        elif isinstance(message, Action) and message.effector != VOICE:
            action = message.name
        elif isinstance(message, Thought) and message.cause == "heard":
            heard.append(message.beliefs)
        elif isinstance(message, Thought) and message.cause == "seen":
            seen[picture_at[message.t_s]] = message
    return Answer(
        _mean(heard), _mean([thought.beliefs for thought in seen.values() if thought.present]), action
    )


def _mean(each: Sequence[Beliefs]) -> Beliefs:
    mean: dict[int, float] = defaultdict(float)
    for beliefs in each:
        for concept, belief in beliefs.items():
            mean[concept] += belief / len(each)
    return dict(mean)
