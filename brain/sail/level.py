"""One spatio-temporal associator (STA): a memory over the states of one level, as one view sees them."""

import math

import msgspec
import numpy as np

from brain.sail.bids import CLEAR_LEAD, Bid, Match, is_dubious, vote
from brain.sail.clusters import Clusters
from brain.sail.credit import Credit
from brain.sail.front_ends import CEPSTRAL_SIZE, Features
from brain.sail.memory import AssociativeMemory
from brain.sail.settings import SailSettings
from brain.sail.states import CHANNELS, LOOKING, Block, Episode, blocks_of, fuse, split, weight

_NEIGHBOURS = 32
_PLENTY = 16  # familiar states of one action, beyond which a lesson that it knew adds none
_REPEAT = 0.01  # A state this close is the same input again, and says nothing of how inputs vary.
_SAME_GIST = 0.05  # Gists this close are one word.
_SLOWEST_UPDATE = 0.03
_ONE_VOICE = 0.25  # Takes of a word that usually lie closer than this were all one teacher's.
_ONE_VOICE_FADING = 2.0


class Profile(msgspec.Struct):
    """All that a level knows beside its memory."""

    view: str
    depth: int
    layout: list[Block] = []
    usual: dict[str, tuple[float, int]] = {}
    """Each channel's mean squared distance between lessons of one action, and how many it has seen."""
    hits: dict[str, float] = {}
    """For each action, how often it guessed that action before a lesson rightly, less how often wrongly."""
    credit: Credit = msgspec.field(default_factory=Credit)
    deep_lessons: int = 0
    """Lessons that filled all of its context."""


class Level:
    def __init__(
        self, settings: SailSettings, profile: Profile, memory: AssociativeMemory | None = None
    ) -> None:
        self._settings = settings
        self.profile = profile
        self.memory = AssociativeMemory(settings.max_states) if memory is None else memory

    def offspring(self, view: str, depth: int) -> "Level":
        """A richer level that starts with this one's experience, in which what it adds was absent."""
        parent = self.profile
        profile = Profile(view, depth, list(parent.layout), dict(parent.usual), dict(parent.hits))
        return Level(self._settings, profile, AssociativeMemory.from_arrays(self.memory.to_arrays()))

    def bid(self, episode: Episode, words: Clusters) -> Bid:
        matches, tolerance = self._matches(self._state(episode), words), self._settings.tolerance
        bid = vote(matches, tolerance)
        if bid.action is None or "word" not in episode[0]:
            return bid
        # Cepstra of one voice say little of another's, so what is far from them is more likely another word.
        lone = episode[0]["word"].size == CEPSTRAL_SIZE and self._usual("word") < _ONE_VOICE
        fading = _ONE_VOICE_FADING if lone else 0.0
        return bid._replace(dubious=is_dubious(matches, bid.action, tolerance, fading))

    def learn(self, episode: Episode, words: Clusters, action: str, value: float, *, fresh: bool) -> Bid:
        """Returns what it would have done. A lesson is not `fresh` if it adds to one already given."""
        self._widen(episode)
        state = self._state(episode)
        matches = self._matches(state, words)
        tolerance, credit = self._settings.tolerance, self.profile.credit
        before = vote(matches, tolerance)
        kin = [match for match in matches if match.action == action and match.value > 0]
        inherited = []
        if value < 0:
            credit.punish(self.memory, matches, action, tolerance)
        else:
            credit.confirm(self.memory, matches, action, value)
            if fresh:
                inherited = credit.displace(self.memory, matches, action, tolerance)
            if kin:
                self._note_variation(kin[0].gaps)
        mastered = before.action == action and before.lead >= CLEAR_LEAD
        if value < 0 or not mastered or sum(match.strangeness <= tolerance for match in kin) < _PLENTY:
            self.memory.learn([*inherited, state], action, value)
        self.profile.deep_lessons += fresh and len(episode) > self.profile.depth
        return before

    def _state(self, episode: Episode) -> Features:
        return fuse(blocks_of(episode, self.profile.view, self.profile.depth), self.profile.layout)

    def _widen(self, episode: Episode) -> None:
        """Make room in every state for channels that this level meets for the first time."""
        old = self.profile.layout
        blocks = blocks_of(episode, self.profile.view, self.profile.depth)
        if new := [block for block in blocks if block not in old]:
            self.profile.layout = old + new
            remembered, self.memory = self.memory.contents(), AssociativeMemory(self._settings.max_states)
            for entry in remembered:
                self.memory.learn(fuse(split(entry.state, old), old + new), entry.action, entry.value)

    def _matches(self, state: Features, words: Clusters) -> list[Match]:
        """The nearest states, nearest first."""
        neighbours = self.memory.neighbours(state, _NEIGHBOURS)
        if not neighbours:
            return []
        view, layout = self.profile.view, self.profile.layout
        states = np.array([state, *(each.state for each in neighbours)])
        blocks = [rows / weight(view, block.channel) for block, rows in split(states, layout).items()]
        gaps = np.stack([_gaps(rows) for rows in blocks], axis=1)
        usual = np.array([self._usual(block.channel) for block in layout])
        strangeness, costs = gaps / usual, gaps * [CHANNELS[block.channel].weight ** 2 for block in layout]
        squares = np.array([each.distance for each in neighbours]) ** 2
        for at in (at for at, block in enumerate(layout) if block.channel == "word" and not block.lag):
            if view in LOOKING:
                # Two takes of a word differ more than two faces do, so only the word's gist may count.
                gists = _gaps(words.gist(blocks[at][:, 1:], usual[at]))
                strangeness[:, at] = np.maximum(gists, gaps[:, at].min()) / usual[at]
                costs[:, at] = np.maximum(gists - gists.min() - _SAME_GIST, 0)
                squares = squares * (_gaps(states).sum() / (squares.sum() + 1e-9)) + costs[:, at]
            else:
                costs[:, at] = np.maximum(costs[:, at], usual[at])
        columns = (squares.tolist(), gaps, costs.sum(axis=1).tolist(), strangeness.max(axis=1).tolist())
        matches = [Match(each, *rest) for each, *rest in zip(neighbours, *columns, strict=True)]
        return sorted(matches, key=lambda match: match.square)

    def _usual(self, channel: str) -> float:
        if (bounds := CHANNELS[channel].usual) is None:
            return math.inf
        least, first, greatest = bounds
        return min(max(self.profile.usual.get(channel, (first, 0))[0], least), greatest)

    def _note_variation(self, gaps: Features) -> None:
        for block, gap in zip(self.profile.layout, gaps.tolist(), strict=True):
            bounds = CHANNELS[block.channel].usual
            # Touch that repeats exactly is steady, whereas a word that does is the same recording.
            if bounds and not block.lag and (gap > _REPEAT or not CHANNELS[block.channel].clustered):
                usual, count = self.profile.usual.get(block.channel, (bounds[1], 0))
                # Later lessons count more: they have more kin to be near to.
                usual += max(2 / (count + 3), _SLOWEST_UPDATE) * (min(gap, 2 * bounds[2]) - usual)
                self.profile.usual[block.channel] = usual, count + 1


def _gaps(rows: Features) -> Features:
    """The squared distance from the first row to each of the others."""
    return np.asarray(((rows[1:] - rows[0]) ** 2).sum(axis=1))
