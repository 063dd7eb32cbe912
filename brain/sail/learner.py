"""The closed brain b(t) of Eq. 1 and 2: lessons change it, and questions do not."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from brain.sail.bids import CLEAR_LEAD, NO_BID, Bid
from brain.sail.clusters import Clusters
from brain.sail.front_ends import Features, prepare
from brain.sail.level import Profile
from brain.sail.memory import AssociativeMemory
from brain.sail.settings import SailSettings
from brain.sail.skill import Skill
from brain.sail.states import CHANNELS, VIEWS, Episode, Moment
from protocols import care

ATTENTION = "attention"
"""The inner effector that chooses among the views. It is taught like any other."""
MAX_EFFECTORS = 16

Kind = Literal["deed", "verdict", "view", "remark", "option"]
Purpose = Literal["word", "wordless", "next", "worth"]
"""What a skill is for: acting on a word, acting without one, predicting the next word, or judging a word."""

_ACTING = ("word", "wordless")
_END = "end"
_COMMAND = "command"
_WORTH = {"praise": 1.0, "blame": -1.0}
_PAIRINGS = 2  # One reward after a word may be chance.

Packed = dict[str, tuple[tuple[int, ...], bytes]]


class Experience(msgspec.Struct, frozen=True):
    """One change to the learner, complete enough to be made again from a journal."""

    kind: Kind
    """A deed is new. A verdict judges one already learned, and a view adds a sight to it. A remark is a
    word that came with a reward. An option is an action that was imposed for no cause."""
    moments: list[Packed]
    effector: str
    action: str
    value: float
    age_s: float
    said_s: float = 0.0
    """The length of its word."""


class Proposal(NamedTuple):
    bid: Bid
    cause: str


def compile_kernels() -> None:
    """Run each kernel once, so that the first lesson or command does not wait for the compiler."""
    memory = AssociativeMemory()
    memory.learn([[0.0], [1.0], [3.0]], "any")
    AssociativeMemory.from_arrays(memory.to_arrays()).neighbours([0.0])
    prepare()


def pack(episode: Episode) -> list[Packed]:
    return [{name: (x.shape, x.astype("<f4").tobytes()) for name, x in each.items()} for each in episode]


def _unpack(moment: Packed) -> dict[str, Features]:
    return {name: np.frombuffer(data, "<f4").reshape(shape) for name, (shape, data) in moment.items()}


class Learner:
    def __init__(self, settings: SailSettings) -> None:
        self._settings = settings
        self.age_s = 0.0
        """Virtual age: how long the robot had been sensing at the last lesson."""
        self.longest_word_s = 0.0
        self.repertoire: dict[str, list[str]] = {}
        self.clusters = {
            name: Clusters(settings.cluster_radius, settings.max_clusters)
            for name, channel in CHANNELS.items()
            if channel.clustered
        }
        self.skills: dict[tuple[Purpose, str], Skill] = {}

    def acts_on(self, purpose: Purpose) -> bool:
        return any(each == purpose for each, _ in self.skills)

    def propose(self, episode: Episode) -> dict[str, Proposal]:
        """Each effector's best bid. Attention acts first, and shapes the rest."""
        purpose, episode = _purpose(episode), self._centroids(episode)
        view = self._ask(purpose, ATTENTION, episode).action
        proposals = {}
        for (each, effector), skill in self.skills.items():
            if each == purpose and effector != ATTENTION:
                bid, level = skill.choose(episode, self.age_s, view)
                if level is not None:
                    proposals[effector] = _proposal(bid, level)
        return proposals

    def propose_by_word(self, episode: Episode) -> dict[str, Proposal] | None:
        """What `propose` would give for an utterance, from words and touch alone. None if more may matter."""
        if ("word", ATTENTION) in self.skills:
            return None
        episode, proposals = self._centroids(episode[:1]), {}
        for (purpose, effector), skill in self.skills.items():
            if purpose == "word":
                if (bid := skill.choose_by_word(episode)) is None:
                    return None
                proposals[effector] = _proposal(bid, skill.levels[0].profile)
        return proposals

    def expects_more(self, episode: Episode) -> bool:
        """Fig. 3: whether states like this one have led on to another word's cluster."""
        bid = self._ask("next", "", self._centroids(episode))
        in_doubt = bid.lead < CLEAR_LEAD and len(bid.scores) > 1
        return bid.action is not None and (bid.action != _END or in_doubt)

    def worth(self, moment: Moment) -> float:
        """The reward that a word has come to predict, or 0."""
        bid = self._ask("worth", "", self._centroids([_word_alone(moment)]))
        if bid.action not in _WORTH:
            return 0.0
        predicted_before = self.skills["worth", ""].levels[0].profile.hits.get(bid.action, 0.0)
        return _WORTH[bid.action] if predicted_before >= (_PAIRINGS - 1) / 2 else 0.0

    def summary(self) -> care.Levels:
        states: Counter[tuple[str, int]] = Counter()
        mature = set()
        for (purpose, effector), skill in self.skills.items():
            for level in skill.levels if purpose in _ACTING else ():
                states[effector, level.profile.depth] += len(level.memory)
                if skill.is_mature(level.profile, self.age_s):
                    mature.add((effector, level.profile.depth))
        levels = [
            care.Level(effector=effector, level=depth, mature=(effector, depth) in mature, states=count)
            for (effector, depth), count in sorted(states.items())
        ]
        return care.Levels(
            levels=levels, actions={each: list(names) for each, names in self.repertoire.items()}
        )

    def apply(self, experience: Experience) -> None:
        kind, effector, action, value = (
            experience.kind,
            experience.effector,
            experience.action,
            experience.value,
        )
        self.age_s = experience.age_s
        self.longest_word_s = max(self.longest_word_s, experience.said_s)
        if kind != "remark" and value > 0 and action not in self.repertoire.setdefault(effector, []):
            self.repertoire[effector].append(action)
        if kind == "option":
            return
        moments = [_unpack(moment) for moment in experience.moments]
        ids = [self._cluster(moment) for moment in moments] if kind != "verdict" else []
        episode = self._centroids(moments)
        if kind == "remark":
            verdict = "praise" if value > 0 else "blame"
            self.skill("worth", "").learn([_word_alone(episode[0])], verdict, 1, fresh=True)
            return
        skill = self.skill(_purpose(episode), effector)
        skill.learn(episode, action, value, fresh=kind == "deed", seen_only=kind == "view")
        if kind == "deed" and value > 0 and "word" in episode[0]:
            self.skill("worth", "").learn([_word_alone(episode[0])], _COMMAND, 1, fresh=True)
            for lag, following in enumerate([_END, *(str(each["word"]) for each in ids[:-1])]):
                self.skill("next", "").learn(episode[lag:], following, 1, fresh=True)

    def _ask(self, purpose: Purpose, effector: str, episode: Episode) -> Bid:
        skill = self.skills.get((purpose, effector))
        return skill.choose(episode, self.age_s)[0] if skill else NO_BID

    def skill(self, purpose: Purpose, effector: str) -> Skill:
        if (purpose, effector) not in self.skills:
            outward = purpose in _ACTING and effector != ATTENTION
            views = tuple(VIEWS) if outward else ("word",)
            self.skills[purpose, effector] = Skill(self._settings, views, self.clusters["word"])
        return self.skills[purpose, effector]

    def _cluster(self, moment: Moment) -> Mapping[str, int]:
        return {name: self.clusters[name].learn(x) for name, x in moment.items() if name in self.clusters}

    def _centroids(self, episode: Episode) -> Episode:
        return [
            {
                name: self.clusters[name].centroid(x) if name in self.clusters else x
                for name, x in moment.items()
            }
            for moment in episode
        ]


def _proposal(bid: Bid, level: Profile) -> Proposal:
    """A dubious word moves nothing. Its scores remain, for reward mode to try."""
    return Proposal(
        bid._replace(action=None) if bid.dubious else bid, f"taught: level {level.depth}, by the {level.view}"
    )


def _purpose(episode: Episode) -> Purpose:
    return "word" if "word" in episode[0] else "wordless"


def _word_alone(moment: Moment) -> Moment:
    return {"word": moment["word"]}
