"""The concepts worker: it says what each percept means, and learns from words and things that go together."""

from collections import deque
from typing import ClassVar

from brain.concepts.episode import Showing
from brain.concepts.memory import EpisodeMemory
from brain.concepts.recurrence import Recurrence
from brain.concepts.working_memory import WorkingMemory
from brain.folder import BrainFolder
from brain.workers.leader import Leader
from protocols.base import Message
from protocols.mind import Applied, Lesson, Listening, Sighting, Taken, Thought, Utterance
from protocols.runner import SenseLost, Tick

# Hearing holds fewer than this for resending, so no utterance comes back once it is forgotten here.
_REMEMBERED_UTTERANCES = 128


def _winner(beliefs: dict[int, float]) -> int | None:
    return next((concept for concept, belief in beliefs.items() if belief > 0.5), None)


class ConceptsWorker:
    takes: ClassVar[tuple[type[Message], ...]] = (Utterance, Listening, Sighting, Applied, Tick, SenseLost)

    def __init__(self, folder: BrainFolder, *, learning: bool) -> None:
        self._settings = folder.settings.concepts
        self._store = folder.store("concepts", writable=learning)
        self._memory = EpisodeMemory(self._settings, self._store)
        self._model = self._memory.model
        self._leader = Leader(self._store)
        self._taken = deque(
            self._store.get("taken", 0, list[tuple[int, float]]) or (), _REMEMBERED_UTTERANCES
        )
        self._past_boots: deque[int] = deque(maxlen=16)
        self._boot: int | None = None
        self._working = WorkingMemory(self._settings)
        self._recurrence = Recurrence(self._settings)
        self._last_seen: tuple[dict[int, float], int, dict[int, float]] = ({}, 0, {})

    def handle(self, message: Message) -> list[Message]:
        match message:
            case Tick():
                return self._leader.overdue(message.now_s)
            case Applied():
                return self._leader.acknowledge(message)
            case SenseLost():
                self._working.lose(message.sense)
                return self._close_episodes()
            case Utterance() if (
                message.boot,
                message.t_s,
            ) in self._taken or message.boot in self._past_boots:
                return [Taken(boot=message.boot, t_s=message.t_s)]
            case Utterance() | Sighting() | Listening() if message.boot not in self._past_boots:
                out = self._follow_boot(message.boot)
                if isinstance(message, Utterance) and self._working.holds(message):
                    return out
                self._working.add(message)
                if not isinstance(message, Listening):
                    out.append(self._think(message))
                return out + self._close_episodes()
        return []

    def close(self) -> None:
        with self._store.transaction():
            self._leader.tidy()
        self._store.close()

    def _follow_boot(self, boot: int) -> list[Message]:
        """Times from different boots do not compare, so what the last one left open closes now."""
        if self._boot in (None, boot):
            self._boot = boot
            return []
        self._working.lose("hearing")
        self._working.lose("sight")
        out = self._close_episodes()
        self._past_boots.append(self._boot or 0)
        self._boot = boot
        self._working, self._recurrence = WorkingMemory(self._settings), Recurrence(self._settings)
        self._model.reset_sequence()
        self._last_seen = ({}, 0, {})
        return out

    def _think(self, percept: Utterance | Sighting) -> Thought:
        if isinstance(percept, Utterance):
            beliefs = self._model.beliefs("hearing", percept.states)
            phrase = sum(p for word, p in percept.states.items() if not self._model.is_name(word))
            return Thought(
                boot=percept.boot,
                t_s=percept.t_s,
                cause="heard",
                key=percept.key,
                concept=_winner(beliefs),
                beliefs=beliefs,
                prompt=phrase > 0.5,
            )
        if self._last_seen[:2] != (percept.states, self._leader.latest):
            self._last_seen = (
                percept.states,
                self._leader.latest,
                self._model.beliefs("sight", percept.states),
            )
        beliefs = self._last_seen[2]
        return Thought(
            boot=percept.boot,
            t_s=percept.t_s,
            cause="seen",
            key=percept.key,
            concept=_winner(beliefs),
            beliefs=beliefs,
            present=percept.summary is not None or sum(beliefs.values()) > 0.5,
        )

    def _close_episodes(self) -> list[Message]:
        out: list[Message] = []
        for showing in self._working.closed():
            utterance = showing.utterance
            self._taken.append((utterance.boot, utterance.t_s))
            if utterance.key == "teach":
                out.append(self._learn(showing))
            elif utterance.key == "" and self._store.writable:
                out += [self._learn(confirmed) for confirmed in self._recurrence.lessons(showing)]
            out.append(Taken(boot=utterance.boot, t_s=utterance.t_s))
        return out

    def _learn(self, showing: Showing) -> Message:
        """The revision that the showing makes. Its lesson is reported once every follower has it."""
        utterance, model = showing.utterance, self._model
        heard = _winner(model.beliefs("hearing", utterance.states))
        seen = _winner(model.beliefs("sight", showing.sightings[0].states)) if showing.sightings else None

        def lesson(*, learned: bool, why: str, concept: int | None = None) -> Lesson:
            return Lesson(
                boot=utterance.boot,
                t_s=utterance.t_s,
                learned=learned,
                why=why,
                concept=concept,
                heard=heard,
                seen=seen,
                concepts=len(model.concepts),
            )

        if not self._store.writable:
            return lesson(learned=False, why="the brain is frozen")
        with self._store.transaction():
            revision, concept = self._memory.learn(showing, self._leader.latest + 1)
            why = "the word names no one thing" if showing.sightings else "nothing was in view"
            if concept is not None:
                model.advance(concept)
                why = ""
            self._store.put("taken", 0, list(self._taken))
            self._leader.record(revision, lesson(learned=True, why=why, concept=concept))
        return revision
