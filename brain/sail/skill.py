"""All the levels that propose actions for one effector: their maturation, and arbitration among them."""

from collections.abc import Collection, Sequence
from itertools import product

from brain.sail.bids import CLEAR_LEAD, NO_BID, Bid
from brain.sail.clusters import Clusters
from brain.sail.level import Level, Profile
from brain.sail.settings import SailSettings
from brain.sail.states import LOOKING, VIEWS, Episode

_PLAIN = "word"
_RECORD_DECAY = 0.95  # A record spans an action's last twenty lessons.
_SLACK_HITS, _SLACK_SHARE = 1.0, 0.08  # Records this close are as good as each other.
_PROVEN_HITS = 2.5
_PLAIN_SHARE = 0.55  # of the best record: under it, the word has several meanings however clear it seems
_STAND_IN_SHARE = 0.7  # of the best record, which a level needs to answer when the best cannot


def _score(hits: dict[str, float], action: str, guess: str | None, *, welcome: bool) -> None:
    hits[action] = _RECORD_DECAY * hits.get(action, 0.0) + ((guess == action) == welcome)
    if welcome and guess is not None and guess != action:
        hits[guess] = max(0.0, hits.get(guess, 0.0) - 1)


def _records(profiles: Sequence[Profile], actions: Collection[str]) -> tuple[list[float], list[int]]:
    """Each level's record for these actions, and the levels whose record is as good as the best."""
    records = [sum(profile.hits.get(action, 0.0) for action in actions) for profile in profiles]
    bar = (1 - _SLACK_SHARE) * max(records) - _SLACK_HITS
    return records, [at for at, record in enumerate(records) if record >= bar]


def _stands(profiles: Sequence[Profile], plain: Bid) -> bool:
    """The plain word is enough if no other action has that word, or if all that did were punished."""
    if plain.action is None:
        return bool(plain.scores) and 0 in _records(profiles, plain.scores)[1]
    records, good = _records(profiles, [plain.action])
    return 0 in good and plain.lead > (0 if records[0] >= _PROVEN_HITS else CLEAR_LEAD)


def _holds_its_own(profiles: Sequence[Profile], plain: Bid) -> bool:
    """Whether the plain word's record is enough, whichever other actions the richer levels may bid for."""
    for rival in profiles[1:]:
        margins = {
            action: profiles[0].hits.get(action, 0.0) - _PLAIN_SHARE * hits
            for action, hits in rival.hits.items()
        }
        if sum(margin for action, margin in margins.items() if margin < 0 or action in plain.scores) < 0:
            return False
    return True


def _arbitrate(profiles: Sequence[Profile], bids: Sequence[Bid]) -> int:
    """The place of the winning bid. The levels come simplest first."""
    records, good = _records(profiles, dict.fromkeys(action for bid in bids for action in bid.scores))
    if (
        profiles[0].view == _PLAIN
        and records[0] >= _PLAIN_SHARE * max(records)
        and _stands(profiles, bids[0])
    ):
        return 0
    # To overrule the simplest level, a richer one must have done no worse. The last action is always at
    # hand and seldom matters, so it must have done better.
    margins = [_SLACK_HITS if profile.view == "last action" else 0.0 for profile in profiles]
    if trusted := [at for at in good if bids[at].action and records[at] >= records[0] + margins[at]]:
        return max(trusted, key=lambda at: min(bids[at].lead, CLEAR_LEAD))
    stand_ins = (
        at for at, bid in enumerate(bids) if bid.action and records[at] >= _STAND_IN_SHARE * max(records)
    )
    return next(stand_ins, good[0])


class Skill:
    """Attention and context are spent only where lessons have shown that they pay.

    Each level keeps a record of how often it knew the answer beforehand. Among those with a good record for
    the actions in question, the simplest that is beyond doubt wins.
    """

    def __init__(self, settings: SailSettings, views: Sequence[str], words: Clusters) -> None:
        self._settings = settings
        self._views, self._words = views, words
        self.levels = [Level(settings, Profile(_PLAIN, 0))]

    def choose(self, episode: Episode, age_s: float, view: str | None = None) -> tuple[Bid, Profile | None]:
        """The winning bid and its level. `view` is where attention was taught to go, if anywhere."""
        able = [level for level in self.levels if self._able(level.profile, episode, age_s)]
        able = [level for level in able if level.profile.view == view] or able
        if not able:
            return NO_BID, None
        bids = [level.bid(episode, self._words) for level in able]
        winner = _arbitrate([level.profile for level in able], bids)
        # Whichever level wins, it is the plain word that says how well the word is known.
        return bids[winner]._replace(dubious=bids[0].dubious), able[winner].profile

    def choose_by_word(self, episode: Episode) -> Bid | None:
        """The plain word's bid, if it would win whatever the other levels bid. It needs no sight."""
        profiles, plain = [level.profile for level in self.levels], self.levels[0].bid(episode, self._words)
        return plain if _stands(profiles, plain) and _holds_its_own(profiles, plain) else None

    def learn(
        self, episode: Episode, action: str, value: float, *, fresh: bool, seen_only: bool = False
    ) -> None:
        """`seen_only`: just the view is new, so levels that do not look have had this lesson."""
        self._grow(episode)
        learners = [level for level in self.levels if not seen_only or level.profile.view in LOOKING]
        guesses = [level.learn(episode, self._words, action, value, fresh=fresh).action for level in learners]
        if fresh or (seen_only and value > 0):
            for level, guess in zip(learners, guesses, strict=True):
                _score(level.profile.hits, action, guess, welcome=value > 0)
        if seen_only and value > 0 and action in guesses:
            # The others have just had this word. They keep up unless another action has the same word.
            for level in (level for level in self.levels if level not in learners):
                bid = level.bid(episode, self._words)
                _score(level.profile.hits, action, bid.action if bid.lead > 0 else None, welcome=True)

    def is_mature(self, profile: Profile, age_s: float) -> bool:
        settings = self._settings
        experienced = not profile.depth or profile.deep_lessons >= settings.level_lessons
        return (
            experienced and age_s >= profile.depth * settings.level_age_s and profile.depth < settings.levels
        )

    def _able(self, profile: Profile, episode: Episode, age_s: float) -> bool:
        now = episode[0]
        sensed = profile.view in now or (profile.view == _PLAIN and bool(now["touch"].any()))
        return sensed and self.is_mature(profile, age_s)

    def _grow(self, episode: Episode) -> None:
        """A level is born with the first lesson that has its senses and its depth of context."""
        have = {(level.profile.view, level.profile.depth): level for level in self.levels}
        for depth, view in product(range(min(len(episode), self._settings.levels)), self._views):
            if (view, depth) not in have and view in episode[0] and not (depth and view == "last action"):
                have[view, depth] = have[(view, depth - 1) if depth else (_PLAIN, 0)].offspring(view, depth)
        order = list(VIEWS)
        self.levels = [have[key] for key in sorted(have, key=lambda key: (order.index(key[0]), key[1]))]
