"""The concepts worker: it says what each percept means, and learns from words and things together."""

from collections import deque
from functools import partial
from typing import ClassVar

from msgspec.structs import replace

from brain.concepts.archive import Archive
from brain.concepts.episode import Showing
from brain.concepts.recurrence import Recurrence
from brain.concepts.referents import Referents
from brain.concepts.regrouper import Regrouper
from brain.concepts.thoughts import Thinker
from brain.concepts.working_memory import WorkingMemory
from brain.folder import BrainFolder
from brain.senses.ears import ear_of
from brain.workers.boots import Boots
from brain.workers.leader import Leader
from protocols.base import Message
from protocols.care import Catalogue, Edit, Edited, Peek
from protocols.mind import Applied, Lesson, Listening, Percept, Sighting, Taken, Utterance
from protocols.robot import Cue, Status
from protocols.runner import SenseLost, Tick

# Senders hold fewer than this for resending, so nothing comes back once it is forgotten here.
_REMEMBERED_IDS = 128
_FROZEN = "the brain is frozen"


class ConceptsWorker:
    takes: ClassVar[tuple[type[Message], ...]] = (
        *(Utterance, Listening, Sighting, Percept, Cue, Status),
        *(Applied, Edit, Peek, Tick, SenseLost),
    )

    def __init__(self, folder: BrainFolder, *, learning: bool) -> None:
        self._settings = folder.settings.concepts
        self._store = folder.store("concepts", writable=learning)
        self._archive = Archive(self._store)
        referents = Referents(self._archive, partial(ear_of, folder))
        self._regrouper = Regrouper(self._settings, self._archive, referents) if learning else None
        self._thinker = Thinker(self._archive.model)
        self._leader = Leader(self._store)
        self._taken = deque(self._store.get("taken", 0, list[tuple[int, float]]) or (), _REMEMBERED_IDS)
        self._edits = deque(self._store.get("edits", 0, list[tuple[int, int]]) or (), _REMEMBERED_IDS)
        self._senses, self._boots = folder.senses, Boots()
        self._working = WorkingMemory(self._settings)
        self._recurrence = Recurrence(self._settings)
        self._paused = False

    def handle(self, message: Message) -> list[Message]:
        match message:
            case Listening() | Sighting() | Utterance() | Percept() | Cue():
                taken = isinstance(message, Utterance) and (message.boot, message.t_s) in self._taken
                before = self._boots.present
                if not taken and self._senses.could_make(message) and self._boots.admit(message.boot):
                    closed = [] if before in (None, message.boot) else self._start_afresh()
                    return closed + self._perceive(message)
                return [Taken(boot=message.boot, t_s=message.t_s)] if isinstance(message, Utterance) else []
            case Tick():
                self._leader.rest(message.now_s)
                return self._leader.overdue(message.now_s)
            case Applied():
                return self._leader.acknowledge(message)
            case Status():
                self._paused = message.paused
            case SenseLost():
                self._working.lose(message.sense)
                return self._close_episodes()
            case Edit():
                return self._edit(message)
            case Peek(concept=None):
                return [Catalogue(revision=self._leader.latest, cards=self._archive.cards())]
            case Peek(concept=int(concept)):
                return [self._archive.keepsakes(concept)]
        return []

    def close(self) -> None:
        with self._store.transaction():
            self._leader.tidy()
        self._store.close()

    def _perceive(self, percept: Listening | Sighting | Utterance | Percept | Cue) -> list[Message]:
        if isinstance(percept, Utterance) and self._working.holds(percept):
            return []
        self._working.add(percept)
        if isinstance(percept, (Listening, Cue)):
            return self._close_episodes()
        return [self._thinker.think(percept), *self._close_episodes()]

    def _start_afresh(self) -> list[Message]:
        """Times from different boots do not compare, so what the last one left open closes now."""
        self._working.lose("hearing")
        self._working.lose("sight")
        out = self._close_episodes()
        self._working, self._recurrence = WorkingMemory(self._settings), Recurrence(self._settings)
        self._archive.model.reset_sequence()
        self._thinker.reconsider()
        return out

    def _close_episodes(self) -> list[Message]:
        out: list[Message] = []
        for showing in self._working.closed():
            utterance = showing.utterance
            self._taken.append((utterance.boot, utterance.t_s))
            if utterance.key == "teach":
                out.append(self._learn(showing))
            elif (
                utterance.key == ""
                and self._regrouper
                and not (self._paused or self._thinker.is_question(showing))
            ):
                confirmed = self._recurrence.lessons(showing, familiar=self._thinker.is_familiar(showing))
                out += [self._learn(lesson) for lesson in confirmed]
            out.append(Taken(boot=utterance.boot, t_s=utterance.t_s))
        return out

    def _learn(self, showing: Showing) -> Message:
        """The revision that the showing makes. Its lesson is reported once every follower has it."""
        utterance, model = showing.utterance, self._archive.model
        heard, seen = self._thinker.taken_for(showing)
        lesson = Lesson(
            boot=utterance.boot,
            t_s=utterance.t_s,
            learned=False,
            heard=heard,
            seen=seen,
            concepts=len(model.concepts),
            crop_jpeg=showing.sightings[0].crop_jpeg if showing.sightings else b"",
            pcm=utterance.pcm,
        )
        if self._regrouper is None or self._paused:
            return replace(lesson, why="learning is paused" if self._regrouper else _FROZEN)
        with self._store.transaction():
            revision, episode, concept = self._regrouper.learn(showing, self._leader.latest + 1)
            why = "the word names no one thing" if showing.sightings else "nothing was in view"
            if concept is not None:
                model.advance(concept)
                why = ""
            self._store.put("taken", 0, list(self._taken))
            self._leader.record(
                revision,
                replace(
                    lesson,
                    learned=True,
                    why=why,
                    concept=concept,
                    concepts=len(model.concepts),
                    episode=episode,
                ),
            )
        self._thinker.reconsider()
        return revision

    def _edit(self, edit: Edit) -> list[Message]:
        done = Edited(id=edit.id, done=True)
        if number := dict(self._edits).get(edit.id):
            return self._leader.once_confirmed(number, done)
        if self._regrouper is None:
            return [Edited(id=edit.id, done=False, why=_FROZEN)]
        if objection := self._regrouper.objection(edit.change):
            return [Edited(id=edit.id, done=False, why=objection)]
        with self._store.transaction():
            revision = self._regrouper.edit(edit.change, self._leader.latest + 1)
            self._edits.append((edit.id, revision.number))
            self._store.put("edits", 0, list(self._edits))
            self._leader.record(revision, done)
        self._thinker.reconsider()
        return [revision]
