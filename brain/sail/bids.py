"""How the remembered states near the present one vote for an action."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from brain.sail.front_ends import Features
from brain.sail.memory import Neighbour

CLEAR_LEAD = 0.2
"""A bid whose rival is this much further, in squared distance, is beyond doubt."""
RETIRED = -7 / 16
"""The value of a state whose action was corrected. It is exact in float32, and no likely reward."""
PUNISHMENT_REACH = 1.5
"""Punishment carries this much further than familiarity, to cover every take of a word."""

_VOTERS = 3  # of each action, so that one taught often does not drown one taught once
_SHARPNESS = 4
_BENEFIT_OF_DOUBT, _UNRIVALLED = 1.4, 0.67
_SURE_SHARE = 0.7  # of the tolerance: further out lie as many untaught words as odd takes of taught ones


class Match(NamedTuple):
    """A remembered state, compared with the present one."""

    source: Neighbour
    square: float
    """The squared distance by which it votes."""
    gaps: Features
    """Each block's squared distance, in the sensors' own units."""
    apart: float
    """Their sum, in which no take of a word is nearer than takes usually are."""
    strangeness: float
    """The largest gap, as a multiple of what is usual for its channel."""

    @property
    def action(self) -> str:
        return str(self.source.action)

    @property
    def value(self) -> float:
        return self.source.value


class Bid(NamedTuple):
    action: str | None
    """None if no familiar state has a welcome action."""
    lead: float
    """How much further the nearest state with another action is, in squared distance."""
    scores: dict[str, float]
    """Of each action among the familiar states. A punished one scores below 0."""
    dubious: bool = False
    """The action is the likeliest, but a word that was never taught could well lie this near."""


NO_BID = Bid(None, 0.0, {})


def _unrivalled(matches: Sequence[Match], tolerance: float) -> list[Match]:
    """The nearest state, if it is only just unfamiliar and far nearer than any other action: an odd voice."""
    rival = next((each for each in matches if each.action != matches[0].action and each.value > 0), None)
    if rival is None or matches[0].value <= 0 or matches[0].strangeness > _BENEFIT_OF_DOUBT * tolerance:
        return []
    return [matches[0]] if matches[0].square <= _UNRIVALLED * rival.square else []


def is_dubious(matches: Sequence[Match], action: str, tolerance: float, fading: float) -> bool:
    """Whether the action's states are neither near, nor far nearer than any other action's.

    The lead that is needed grows with the power `fading` of the distance.
    """
    own = [each for each in matches if each.action == action and each.value > 0]
    remoteness = min(each.strangeness for each in own) / (_SURE_SHARE * tolerance)
    # With no rival among the matches, the furthest of them stands in.
    rival = next((each for each in matches if each.action != action and each.value > 0), matches[-1])
    return remoteness > 1 and own[0].square * remoteness**fading > _UNRIVALLED * rival.square


def vote(matches: Sequence[Match], tolerance: float) -> Bid:
    """Eq. 5 with several neighbours, among which punished states count against their action (section 4.2)."""
    voters = [
        match
        for match in matches
        if match.value not in (0, RETIRED)
        and match.strangeness <= tolerance * (PUNISHMENT_REACH if match.value < 0 else 1)
    ]
    voters = voters or _unrivalled(matches, tolerance)
    votes: dict[str, list[float]] = defaultdict(list)
    for match in voters:
        closeness = (voters[0].square + 1e-6) / (match.square + 1e-6)
        votes[match.action].append(match.value * closeness**_SHARPNESS)
    scores = {action: sum(each[:_VOTERS]) for action, each in votes.items()}
    winner = max(scores, key=scores.__getitem__, default=None)
    if winner is None or scores[winner] <= 0:
        return Bid(None, 0.0, scores)
    own = min(match.apart for match in voters if match.action == winner)
    rivals = [match.apart for match in matches if match.action != winner and match.value > 0]
    return Bid(winner, min(rivals, default=math.inf) - own, scores)
