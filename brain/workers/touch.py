"""The touch worker: switches and joints in, percepts out."""

from typing import ClassVar

from brain.folder import BrainFolder
from brain.senses.touches import TouchModel
from protocols.base import Message
from protocols.mind import Percept
from protocols.robot import Status, Touch

_REPEAT_S = 1.0  # A percept may be dropped, and its reader may have restarted.
_SAVE_S = 60.0


class TouchWorker:
    takes: ClassVar[tuple[type[Message], ...]] = (Touch, Status)

    def __init__(self, folder: BrainFolder, *, learning: bool) -> None:
        self._store = folder.store("touch", writable=learning)
        self._model = TouchModel(folder.settings.touch, self._store)
        self._may_learn = True
        self._last: Percept | None = None
        self._saved_s = 0.0

    def handle(self, message: Message) -> list[Message]:
        if isinstance(message, Status):
            self._may_learn = not message.paused and message.key != "ask"
        if not isinstance(message, Touch):
            return []
        last = self._last if self._last and self._last.boot == message.boot else None
        if last is None:
            self._model.chain.reset()
        states = self._model.step(message.values, learn=self._may_learn and self._store.writable)
        if abs(message.t_s - self._saved_s) > _SAVE_S:
            self._model.save()
            self._saved_s = message.t_s
        if last and list(last.states)[:1] == list(states)[:1] and message.t_s < last.t_s + _REPEAT_S:
            return []
        self._last = Percept(boot=message.boot, t_s=message.t_s, sense="touch", states=states)
        return [self._last]

    def close(self) -> None:
        self._model.save()
        self._store.close()
