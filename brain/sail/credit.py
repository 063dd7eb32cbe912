"""What a lesson does to the states that are already in memory: it confirms, doubts or corrects them.

A lesson against an action is ambiguous. The teacher may have changed their mind, or the word may only
resemble the one that has that action. So states lose their action by steps, unless the case is clear.
"""

from collections.abc import Iterable, Sequence
from itertools import takewhile

import msgspec

from brain.sail.bids import PUNISHMENT_REACH, RETIRED, Match, vote
from brain.sail.front_ends import Features
from brain.sail.memory import AssociativeMemory

_SAME = 2.0  # the strangeness within which two states are taken for one situation
_CONFIRMATION = 0.5  # how far a lesson moves the values of its kin
_DOUBTS = (0.2, 0.7)  # the share of its value that an action loses when overruled once, and then again
_FADING = 0.4  # of older punishments at each new one: when all has failed, the oldest failure is retried
# One punishment corrects at once if the word is well known, like no other, and things were going well.
_WELL_KNOWN, _SURE_LEAD, _CALM = 3, 0.05, 0.2
_TROUBLE_RATE = 0.1


class Credit(msgspec.Struct):
    doubts: dict[str, tuple[str, int]] = {}
    """Each action overruled since it was last taught: by which action ("" for punishment), and how often."""
    trouble: float = 0.0
    """The share of recent lessons that were punishments."""

    def confirm(self, memory: AssociativeMemory, matches: Sequence[Match], action: str, value: float) -> None:
        self.doubts.pop(action, None)
        self.trouble -= _TROUBLE_RATE * self.trouble
        own = [each for each in _same(matches) if each.action == action]
        # A punishment further off than a reward may mark the edge of a similar word, so it stays.
        mistaken = takewhile(lambda each: each.value <= 0, own) if own and own[0] is matches[0] else ()
        _move(memory, [*mistaken, *(each for each in own if each.value > 0)], value, _CONFIRMATION)

    def displace(
        self, memory: AssociativeMemory, matches: Sequence[Match], action: str, tolerance: float
    ) -> list[Features]:
        """Count a lesson against another action here. Returns corrected states that `action` now inherits."""
        nearest = _nearest_taught(matches)
        if nearest is None or nearest.action == action or nearest.strangeness > _SAME:
            return []
        if nearest.value > 0:
            self._overrule(memory, matches, nearest.action, action, tolerance, at_once=False)
            return []
        retired = [each for each in matches if each.value == RETIRED and each.action == nearest.action]
        _move(memory, retired, RETIRED / 2, 1)
        return [each.source.state for each in retired]

    def punish(
        self, memory: AssociativeMemory, matches: Sequence[Match], action: str, tolerance: float
    ) -> None:
        self.doubts.setdefault(action, ("", 0))
        same = _same(matches)
        older = (each for each in same if each.action != action and each.value < 0 and each.value != RETIRED)
        bid = vote(matches, tolerance)
        if bid.action is None:
            _move(memory, older, 0, _FADING)
        nearest = _nearest_taught(matches)
        # If the nearest lesson is another's, the action was only a guess, and its own word is not to blame.
        if nearest and nearest.action == action and nearest.value > 0 and nearest.strangeness <= _SAME:
            well_known = sum(each.action == action and each.value > 0 for each in same) >= _WELL_KNOWN
            clear = well_known and bid.lead >= _SURE_LEAD and self.trouble < _CALM
            self._overrule(memory, matches, action, "", tolerance, at_once=clear)
        self.trouble += _TROUBLE_RATE * (1 - self.trouble)

    def _overrule(
        self,
        memory: AssociativeMemory,
        matches: Sequence[Match],
        action: str,
        by: str,
        tolerance: float,
        *,
        at_once: bool,
    ) -> None:
        last_by, times = self.doubts.get(action, (by, 0))
        times = times if last_by == by else 0
        self.doubts[action] = by, times + 1
        near = [each for each in matches if each.strangeness <= PUNISHMENT_REACH * tolerance]
        doubted = (each for each in near if each.action == action and each.value > 0)
        if times < len(_DOUBTS) and not at_once:
            _move(memory, doubted, 0, _DOUBTS[times])
        else:
            _move(memory, doubted, RETIRED, 1)
            # The teacher has changed their mind, so what was punished here long ago deserves another try.
            _move(memory, (each for each in near if each.value < 0 and each.action not in self.doubts), 0, 1)


def _same(matches: Sequence[Match]) -> list[Match]:
    return [each for each in matches if each.strangeness <= _SAME]


def _nearest_taught(matches: Sequence[Match]) -> Match | None:
    return next((each for each in matches if each.value > 0 or each.value == RETIRED), None)


def _move(memory: AssociativeMemory, matches: Iterable[Match], value: float, rate: float) -> None:
    memory.reinforce([each.source for each in matches], value, rate)
