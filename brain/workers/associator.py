"""The associator worker: the only one that sends the brain's actions."""

from typing import ClassVar

from brain.folder import BrainFolder
from brain.sail.conduct import Conduct
from brain.sail.journal import Journal
from brain.sail.learner import compile_kernels
from brain.sail.orienting import OrientingReflexes
from brain.sail.reflexes import NamingReflex
from brain.workers.boots import Boots
from brain.workers.follower import Follower
from protocols.base import Message, Stamped
from protocols.care import Peek
from protocols.mind import Draft, Listening, Pronunciation, Revision, Sighting, Thought, Utterance
from protocols.robot import Audio, Cue, Frame, Impose, Status, Touch
from protocols.runner import SenseLost, Tick


class AssociatorWorker:
    """Taught actions come first. The inborn reflexes have whatever they leave unanswered."""

    takes: ClassVar[tuple[type[Message], ...]] = (
        *(Draft, Utterance, Listening, Sighting, Frame, Thought, Touch, Cue, Status),
        Audio,  # Only for its key: lessons from files have no robot to report presses.
        *(Peek, Pronunciation, Revision, Tick, SenseLost),
    )

    def __init__(self, folder: BrainFolder, *, learning: bool) -> None:
        self._folder, self._learning = folder, learning
        self.store = folder.store("associator", writable=learning)
        self._naming = NamingReflex(self.store, generated=folder.settings.sail.voice == "generated")
        self._orienting = OrientingReflexes()
        self._follower = Follower("associator", self.store, self._naming.apply)
        self._journal = Journal(self.store, folder.settings.sail)
        self._conduct: Conduct | None = None
        self._boots = Boots()
        self._sounding = False
        if learning or self._journal.learner.skills:
            compile_kernels()

    def handle(self, message: Message) -> list[Message]:
        match message:
            case Tick():
                if not self._sounding:  # A snapshot could hold up the answer to a command.
                    self._journal.tidy()
                return self._follower.handle(message)
            case Revision():
                return self._follower.handle(message)
            case Pronunciation() if action := self._naming.speak(message):
                return [action]
            case Peek(concept=None):
                return [self._journal.learner.summary()]
            case Draft(utterance=said) if self._conduct and self._conduct.boot == said.boot:
                if self._folder.senses.could_make(said):
                    self._conduct.rehearse(said)
            case SenseLost(sense="hearing") if self._conduct:
                self._sounding = False
                return self._conduct.lose_hearing()
            case Stamped() if self._folder.senses.could_make(message) and self._boots.admit(message.boot):
                conduct = self._conduct_for(message.boot)
                taught = conduct.handle(message)
                if taught or (isinstance(message, Cue) and isinstance(message.signal, Impose)):
                    self._orienting.give_up()
                return taught + self._reflexes(message, conduct)
        return []

    def close(self) -> None:
        try:
            if self._conduct:
                self._conduct.lose_hearing()
            self._journal.snapshot()
        finally:
            self.store.close()

    def _conduct_for(self, boot: int) -> Conduct:
        if self._conduct and self._conduct.boot != boot:
            self._conduct.lose_hearing()  # Signals that still wait for hearing are lessons all the same.
            self._conduct = None
        if self._conduct is None:
            settings, seed = self._folder.settings.sail, self._folder.seed
            self._conduct = Conduct(boot, self._journal, settings, seed, learning=self._learning)
            self._naming.reset()
            self._orienting = OrientingReflexes()
        return self._conduct

    def _reflexes(self, message: Stamped, conduct: Conduct) -> list[Message]:
        self._orienting.note(message)
        if isinstance(message, Listening):
            self._naming.listen(message)
            self._sounding = message.quiet_since_s == message.t_s
        if not isinstance(message, Thought) or message.cause == "sensed":
            return []
        if message.cause == "heard" and conduct.has_answer(message.t_s):
            return []
        return [bid for reflex in (self._naming, self._orienting) if (bid := reflex.bid(message))]
