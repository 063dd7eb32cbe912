"""The loop of Fig. 4: act on each event, and tie the teacher's signals to the event that they are about."""

import math
from collections import deque
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from msgspec import structs

from brain.sail.journal import Journal
from brain.sail.learner import ATTENTION, MAX_EFFECTORS, Experience, Kind, Proposal, pack
from brain.sail.present import Percept, Present
from brain.sail.settings import SailSettings
from brain.sail.states import VIEWS
from protocols.base import Key, Message, Stamped
from protocols.mind import Listening, Sighting, Thought, Utterance
from protocols.robot import VOICE, Action, Audio, Cue, Frame, Hold, Impose, Reward, Status, Touch

_LEAST_VOICED_S = 0.03
_DRAWL = 2.5  # How many times as long as any that was taught a command may be.
_LAST_ACTION_S = 10.0
_LOOK_EVERY_S = 0.19
_VIEWS_PER_LESSON = 16
_MOST_CUES = 256


@dataclass
class _Event:
    """An utterance, or a sight or touch with none, and what came of it."""

    t_s: float
    end_s: float
    key: Key
    percepts: list[Percept]
    """Its own, then those of the words that led up to it."""
    actions: dict[str, str] = field(default_factory=dict)
    """By effector: what was done, or imposed."""
    acted_s: float = 0.0
    learned: set[str] = field(default_factory=set)
    """The effectors whose action is already in memory."""
    value: float = 1.0
    closed: bool = False
    """The teacher has answered it, so the next word starts a new command."""
    withheld: list[Action] = field(default_factory=list)
    views: list[Percept] = field(default_factory=list)


class _Appraisal:
    """What the learner makes of an event. Each part is worked out once, and only if it is asked for."""

    def __init__(self, journal: Journal, percepts: list[Percept]) -> None:
        self.percepts, self.experiences = percepts, journal.experiences
        self._learner = journal.learner
        self._episode = [percept.plain for percept in percepts]

    @cached_property
    def worth(self) -> float:
        return self._learner.worth(self._episode[0])

    @cached_property
    def proposals(self) -> dict[str, Proposal]:
        plain = self._learner.propose_by_word(self._episode)
        return self._learner.propose([each.moment for each in self.percepts]) if plain is None else plain

    @cached_property
    def expects_more(self) -> bool:
        return self._learner.expects_more(self._episode)


class Conduct:
    """One boot of the robot. Time is the capture stamp in the messages."""

    def __init__(
        self, boot: int, journal: Journal, settings: SailSettings, seed: int, *, learning: bool
    ) -> None:
        self.boot = boot
        self._journal, self._learner = journal, journal.learner
        self._settings, self._seed, self._learning = settings, seed, learning
        self._present = Present()
        self._now_s: float | None = None
        self._heard: deque[_Event] = deque(maxlen=16)
        self._deeds: deque[_Event] = deque(maxlen=16)
        self._showing: _Event | None = None
        self._waiting: deque[tuple[Cue, Key]] = deque(maxlen=_MOST_CUES)
        self._seen_cues: deque[Cue] = deque(maxlen=_MOST_CUES)
        self._settled_s, self._deaf = 0.0, False
        self._paused = self._reward_mode = False
        self._announced: dict[str, list[str]] = {}
        self._urges: dict[str, str | None] = {}
        self._looked_s = -math.inf
        self._rehearsed: _Appraisal | None = None

    def handle(self, message: Stamped) -> list[Message]:
        self._grow_older(message.t_s)
        match message:
            case Frame() | Thought():
                self._present.note(message)
            case Sighting() | Touch():
                self._present.note(message)
                if isinstance(message, Sighting):
                    self._learn_view(message)
                return self._act_unbidden(message.t_s)
            case Utterance():
                return self._hear(message)
            case Listening():
                self._deaf = False
                if message.quiet_since_s < message.t_s:
                    return self._settle(message.t_s)
            case Cue() if message not in self._seen_cues:
                self._seen_cues.append(message)
                return self._note_cue(message)
            case Audio():
                self._present.note_key(message.t_s, message.key)
            case Status():
                self._present.note_key(message.t_s, message.key)
                self._announced = message.actions
                self._paused, self._reward_mode = message.paused, message.reward_mode
        return []

    def rehearse(self, draft: Utterance) -> None:
        """Work out the answer to an utterance that may be about to come. It is kept, and not acted on."""
        event = self._event_of(draft)
        if self._could_be_a_command(draft, event):
            self._rehearsed = appraisal = _Appraisal(self._journal, event.percepts)
            if not appraisal.worth and any(bid.action for bid, _ in appraisal.proposals.values()):
                _ = appraisal.expects_more

    def lose_hearing(self) -> list[Message]:
        self._deaf = True
        return self._settle(self._now_s or 0.0)

    def has_answer(self, t_s: float) -> bool:
        """Whether the utterance at this time outbids the reflexes."""
        return any(each.t_s == t_s and (each.actions or each.withheld or each.closed) for each in self._heard)

    def _grow_older(self, t_s: float) -> None:
        if self._learning and self._now_s is not None:
            self._learner.age_s += max(0.0, t_s - self._now_s)
        self._now_s = max(t_s, self._now_s or 0.0)

    def _hear(self, utterance: Utterance) -> list[Message]:
        if self._heard and utterance.t_s <= self._heard[-1].t_s:  # Hearing has sent it again.
            return []
        actions = self._settle(utterance.t_s)
        event = self._event_of(utterance)
        if self._heard:
            if self._continues(utterance):
                self._heard[-1].withheld = []
            actions += self._release(self._heard[-1], utterance.t_s)
        self._heard.append(event)
        self._showing = None
        if self._could_be_a_command(utterance, event):
            actions += self._respond(event)
        # Learning from signals that came meanwhile would hold an action up. Hearing's mark settles them.
        return actions or self._settle(utterance.end_s)

    def _continues(self, utterance: Utterance) -> bool:
        """Whether it and the last utterance can be one command."""
        before = self._heard[-1]
        near = utterance.t_s - before.end_s <= self._settings.context_s
        return near and not before.closed and self._present.unbroken(before.end_s, utterance.end_s)

    def _event_of(self, utterance: Utterance) -> _Event:
        middle_s = (utterance.t_s + utterance.end_s) / 2
        percepts = [self._present.percept(middle_s, utterance, self._last_action(middle_s))]
        if self._heard and self._continues(utterance):
            before = self._heard[-1].percepts
            # A move at the first word is not the last action, or level 0 would have context.
            percepts = [replace(percepts[0], last_action=before[0].last_action)]
            percepts += before[: self._settings.levels - 1]
        return _Event(utterance.t_s, utterance.end_s, utterance.key, percepts)

    def _could_be_a_command(self, utterance: Utterance, event: _Event) -> bool:
        """States keep no length, so a long run of barks can look like a short word. A key vouches for it."""
        trying = self._may_try(event)
        fits = trying or utterance.end_s - utterance.t_s <= _DRAWL * self._learner.longest_word_s
        spoken = bool(utterance.key) or (fits and utterance.voiced_s >= _LEAST_VOICED_S)
        return spoken and (trying or bool(self._learner.skills))

    def _appraise(self, event: _Event) -> _Appraisal:
        """The rehearsal holds unless a sense has brought news since, or a lesson has been learned."""
        rehearsed, self._rehearsed = self._rehearsed, None
        if rehearsed and (rehearsed.percepts, rehearsed.experiences) == (
            event.percepts,
            self._journal.experiences,
        ):
            event.percepts = rehearsed.percepts  # whose features are known
            return rehearsed
        return _Appraisal(self._journal, event.percepts)

    def _respond(self, event: _Event) -> list[Message]:
        appraisal = self._appraise(event)
        deed = self._latest_deed(event.t_s)
        # With nothing to judge, a word in reward mode may be a new command that only resembles praise.
        if (deed or not self._may_try(event)) and appraisal.worth:
            event.closed = True
            if event.key != "ask":
                self._judge(event.t_s, appraisal.worth)
            return []
        proposals = appraisal.proposals
        choices = {
            effector: (bid.action, cause) for effector, (bid, cause) in proposals.items() if bid.action
        }
        # A strange word just after the robot's own action is more likely a verdict than a command.
        remark = deed and not deed.closed and not any(bid.scores for bid, _ in proposals.values())
        if not choices and not remark and self._may_try(event):
            choices = self._try(event, {effector: bid.scores for effector, (bid, _) in proposals.items()})
        imposed = {cue.signal.effector for cue, _ in self._waiting if isinstance(cue.signal, Impose)}
        event.withheld = [
            self._action(event, effector, name, cause)
            for effector, (name, cause) in choices.items()
            if effector not in imposed
        ]
        if event.withheld and not self._deaf and appraisal.expects_more:
            return []
        return self._release(event, event.end_s)

    def _may_try(self, event: _Event) -> bool:
        wanted = self._settings.reward_mode or self._reward_mode
        return wanted and self._learning and not self._paused and event.key != "ask"

    def _try(self, event: _Event, scores: dict[str, dict[str, float]]) -> dict[str, tuple[str, str]]:
        """One action, at random among those least punished here. One alone, so that a reward is clear."""
        options = {
            (effector, name): scores.get(effector, {}).get(name, 0.0)
            for known in (self._announced, self._learner.repertoire)
            for effector, names in known.items()
            for name in names
            if effector not in (VOICE, ATTENTION)
        }
        best = max(options.values(), default=0.0)
        untried = [option for option, score in options.items() if score == best]
        if not untried:
            return {}
        random = np.random.default_rng([self._seed, self._journal.experiences, round(event.t_s * 1000)])
        effector, name = untried[random.integers(len(untried))]
        return {effector: (name, "trying, in reward mode")}

    def _action(self, event: _Event, effector: str, name: str, cause: str) -> Action:
        return Action(boot=self.boot, t_s=event.t_s, effector=effector, name=name, cause=cause, expires_s=0.0)

    def _release(self, event: _Event, t_s: float) -> list[Message]:
        actions, event.withheld = event.withheld, []
        for action in actions:
            self._did(event, action.effector, action.name, t_s)
        return [structs.replace(action, expires_s=t_s + self._settings.expiry_s) for action in actions]

    def _did(self, event: _Event, effector: str, name: str, t_s: float) -> None:
        event.actions[effector], event.acted_s = name, t_s
        if not self._deeds or self._deeds[-1] is not event:
            self._deeds.append(event)

    def _act_unbidden(self, t_s: float) -> list[Message]:
        """Act on sight and touch alone, once each time that they come to call for something new."""
        if not self._learner.acts_on("wordless"):
            return []
        percept = self._present.percept(t_s)
        if t_s - self._looked_s < _LOOK_EVERY_S and not (percept.touch and percept.touch.t_s == t_s):
            return []
        self._looked_s = t_s
        event = _Event(t_s, t_s, self._present.key, [percept])
        proposals = self._learner.propose([percept.moment])
        event.withheld = [
            self._action(event, effector, bid.action, cause)
            for effector, (bid, cause) in proposals.items()
            if bid.action not in (None, self._urges.get(effector))
        ]
        self._urges = {effector: bid.action for effector, (bid, _) in proposals.items()}
        return self._release(event, t_s)

    def _note_cue(self, cue: Cue) -> list[Message]:
        if isinstance(cue.signal, Hold):
            self._present.note_key(cue.t_s, cue.signal.key)
        elif isinstance(cue.signal, Impose | Reward) and self._present.key != "ask" and not self._paused:
            self._waiting.append((cue, self._present.key))
        return self._settle(cue.t_s if self._deaf else self._settled_s)

    def _settle(self, t_s: float) -> list[Message]:
        """Every utterance that began before `t_s` has arrived, so the signals up to then can be placed."""
        self._settled_s = max(self._settled_s, t_s)
        actions: list[Message] = []
        while self._waiting and self._waiting[0][0].t_s <= self._settled_s:
            cue, key = self._waiting.popleft()
            if isinstance(cue.signal, Impose):
                self._impose(cue.t_s, cue.signal, key)
            elif isinstance(cue.signal, Reward) and cue.signal.value:
                actions += self._reward(cue.t_s, cue.signal.value)
        if self._heard and (self._deaf or t_s - self._heard[-1].end_s > self._settings.context_s):
            actions += self._release(self._heard[-1], t_s)
        return actions

    def _latest_word(self, t_s: float, window_s: float) -> _Event | None:
        event = next((each for each in reversed(self._heard) if each.t_s <= t_s), None)
        recent = event and t_s - event.end_s <= window_s and self._present.unbroken(event.end_s, t_s)
        return event if recent else None

    def _latest_deed(self, t_s: float, window_s: float | None = None) -> _Event | None:
        window_s = self._settings.reward_window_s if window_s is None else window_s
        event = next((each for each in reversed(self._deeds) if each.t_s <= t_s), None)
        recent = event and t_s - event.acted_s <= window_s and self._present.unbroken(event.acted_s, t_s)
        return event if recent else None

    def _last_action(self, t_s: float) -> str | None:
        deed = self._latest_deed(t_s, _LAST_ACTION_S)
        return str(sorted(deed.actions.items())) if deed else None

    def _impose(self, t_s: float, order: Impose, key: Key) -> None:
        effector, known = order.effector, self._learner.repertoire
        if effector == VOICE or (effector == ATTENTION and order.name not in VIEWS):
            return
        if effector not in known and len(known) >= MAX_EFFECTORS:
            return
        event = self._latest_word(t_s, self._settings.impose_window_s)
        # Without a word or the teach key, the teacher is only steering.
        if event is None and key == "teach":
            event = _Event(t_s, t_s, key, [self._present.percept(t_s)])
            self._urges[effector] = order.name
        if event is None:
            if order.name not in known.get(effector, ()):
                self._learn("option", [], effector, order.name, 1.0)
        elif event.key != "ask":
            event.withheld = [action for action in event.withheld if action.effector != effector]
            event.closed, event.value, event.views = True, 1.0, event.percepts[:1]
            self._did(event, effector, order.name, t_s)
            self._learn("deed", event.percepts, effector, order.name, 1.0)
            event.learned.add(effector)
            if event.key == "teach" and event.percepts[0].utterance:
                self._showing = event
                since_s = max((each.end_s for each in self._heard if each.end_s < event.t_s), default=0.0)
                for sighting in list(self._present.sightings):
                    if sighting.t_s > since_s:
                        self._learn_view(sighting)

    def _learn_view(self, sighting: Sighting) -> None:
        """While the teach key stays down, each new view of the thing is one more example of the lesson."""
        event = self._showing
        if event is None or sighting.key != "teach" or len(event.views) >= _VIEWS_PER_LESSON:
            return
        if not self._present.unbroken(*sorted((sighting.t_s, event.end_s))):
            return
        seen = self._present.percept(sighting.t_s)
        if seen.frame is None or any(
            view.frame and view.frame.jpeg == seen.frame.jpeg for view in event.views
        ):
            return
        percept = replace(event.percepts[0], sighting=sighting, frame=seen.frame, thought=seen.thought)
        if all(_differs(percept, view, self._settings.cluster_radius) for view in event.views):
            event.views.append(percept)
            for effector in sorted(event.learned - {ATTENTION}):
                self._learn(
                    "view", [percept, *event.percepts[1:]], effector, event.actions[effector], event.value
                )

    def _reward(self, t_s: float, value: float) -> list[Message]:
        word = self._latest_word(t_s, self._settings.reward_window_s)
        actions = self._release(word, t_s) if word else []
        if word and not word.actions and word.key != "ask":
            word.closed = True
            self._learn("remark", word.percepts[:1], "", "", value)
        self._judge(t_s, value)
        return actions

    def _judge(self, t_s: float, value: float) -> None:
        deed = self._latest_deed(t_s)
        if deed is None or deed.key == "ask":
            return
        deed.closed, deed.value = True, value
        for effector, name in deed.actions.items():
            if effector not in deed.learned:
                self._learn("deed", deed.percepts, effector, name, value)
            else:
                for view in deed.views or deed.percepts[:1]:
                    self._learn("verdict", [view, *deed.percepts[1:]], effector, name, value)
            deed.learned.add(effector)

    def _learn(self, kind: Kind, percepts: list[Percept], effector: str, action: str, value: float) -> None:
        if self._learning and not self._paused:
            moments = pack([percept.moment for percept in percepts])
            said_s = max(
                (each.utterance.end_s - each.utterance.t_s for each in percepts if each.utterance),
                default=0.0,
            )
            self._journal.record(
                Experience(kind, moments, effector, action, value, self._learner.age_s, said_s)
            )


def _differs(one: Percept, other: Percept, radius: float) -> bool:
    a, b = one.moment.get("scene"), other.moment.get("scene")
    return a is not None and (b is None or bool(np.linalg.norm(a - b) > radius))
