"""The sight worker: frames in, sightings out."""

from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from brain.folder import BrainFolder
from brain.senses.appearance import describe
from brain.senses.attention import Attention, looks_the_same, working_picture
from brain.senses.bystanders import Bystanders, View
from brain.senses.decoding import decode, nearness
from brain.senses.describer import Describer, Description
from brain.senses.eyes import eye_of
from brain.senses.settings import SightSettings
from brain.senses.subject import Focus
from brain.senses.views import ViewModel
from brain.workers.follower import Follower
from protocols.base import Message
from protocols.mind import Matrix, Revision, Rival, Sighting
from protocols.robot import Frame, Status
from protocols.runner import Tick

_MOST_THINGS = 3
_SAVE_EVERY_FRAMES = 1000
# Attention still runs this often on a view that does not change, so that the background can settle.
_LOOK_AGAIN_S = 1.0
_EARLY = 0.85  # Of the time between looks. A camera does not keep perfect time.


class _Look(NamedTuple):
    """What attention found in a frame."""

    frame: Frame
    small: NDArray[np.uint8]
    summary: Matrix | None = None
    box: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    crop_jpeg: bytes = b""
    since_s: float | None = None
    rivals: list[Rival] = []


class SightWorker:
    takes: ClassVar[tuple[type[Message], ...]] = (Frame, Status, Revision, Tick)

    def __init__(self, folder: BrainFolder, *, learning: bool) -> None:
        self._settings = folder.settings.sight
        self._store = folder.store("sight", writable=learning)
        self._eye = eye_of(folder)
        self._views = ViewModel(self._settings, self._store, pretrained=bool(folder.encoder("sight")))
        self._follower = Follower("sight", self._store, self._apply)
        self._bystanders = Bystanders(self._store)
        self._lesson_view: View | None = None
        self._open_eyes()
        self._likelihoods: NDArray[np.float64] | None = None
        self._states: dict[int, float] | None = None
        self._key, self._paused = "", False
        self._unsaved_frames = 0
        _compile(self._settings)

    def handle(self, message: Message) -> list[Message]:
        match message:
            case Frame():
                return self._see(message)
            case Status():
                self._paused = message.paused
            case Revision() | Tick():
                if self._unsaved_frames > _SAVE_EVERY_FRAMES:
                    self._save()
                return self._follower.handle(message)
        return []

    def close(self) -> None:
        self._save()
        self._store.close()

    def _open_eyes(self) -> None:
        self._attention = Attention(self._settings, self._bystanders)
        self._describer = Describer(self._eye, self._attention)
        self._look: _Look | None = None
        self._looked_s = -np.inf

    def _save(self) -> None:
        with self._store.transaction():
            self._views.save_transitions()
        self._unsaved_frames = 0

    def _apply(self, revision: Revision) -> None:
        if "sight" in revision.senses:
            self._views.apply(revision.senses["sight"])
            self._likelihoods = self._states = None
        if self._lesson_view and "hearing" in revision.senses and revision.senses["hearing"].added:
            self._bystanders.learn(self._lesson_view)
            self._lesson_view = None

    def _see(self, frame: Frame) -> list[Message]:
        if self._look and self._look.frame.boot != frame.boot:
            self._open_eyes()
            self._views.chain.reset()
        too_soon = self._is_too_soon(frame)
        look = self._look if too_soon else self._attend(frame)
        if look is None:
            return []
        if self._look is None or look.summary is not self._look.summary or self._likelihoods is None:
            self._likelihoods = self._views.likelihoods(look.summary.array[0] if look.summary else None)
            self._states = None
        self._look, self._looked_s = look, self._looked_s if too_soon else frame.t_s
        if self._states is None or not (frame.still or too_soon):
            # Where a key goes down, a lesson from a file begins: that is a cut, not how things come and go.
            learn = self._store.writable and not self._paused and self._key == frame.key != "ask"
            self._states = self._views.recognise(self._likelihoods, still=frame.still, learn=learn)
            self._unsaved_frames += learn
        self._key = frame.key
        return [
            Sighting(
                boot=frame.boot,
                t_s=frame.t_s,
                key=frame.key,
                states=self._states,
                summary=look.summary,
                box=look.box,
                crop_jpeg=look.crop_jpeg,
                still=frame.still,
                since_s=look.since_s,
                rivals=look.rivals,
            )
        ]

    def _is_too_soon(self, frame: Frame) -> bool:
        """A photograph, or a key that goes down or up, is looked at whenever it comes."""
        if frame.still or frame.key != self._key or (self._look and self._look.frame.still):
            return False
        return 0 <= (frame.t_s - self._looked_s) * self._settings.looks_per_s < _EARLY

    def _attend(self, frame: Frame) -> _Look | None:
        """The last look again if nothing has changed, and None if the frame is no picture."""
        last = self._look if self._look and self._look.frame.still == frame.still else None
        if last and not frame.still and frame.t_s > last.frame.t_s + _LOOK_AGAIN_S:
            last = None
        if last and frame.key != last.frame.key and frame.key and self._attention.view.bystanders:
            last = None
        if last and frame.jpeg == last.frame.jpeg:
            return last
        picture = decode(frame.jpeg, still=frame.still)
        if picture is None:
            return None
        small = working_picture(picture)
        if frame.still:
            parts = self._attention.subject(small)
        elif last and looks_the_same(small, last.small):
            return last
        else:
            depth = partial(nearness, picture, frame.right_jpeg, small.shape[1::-1])
            parts = self._attention.follow(small, frame.t_s, held=bool(frame.key), nearness=depth)
        # A lesson is learned just after its key is let go, when the thing may be on its way out.
        if parts and (frame.key == "teach" or (frame.key == "" and not self._key)):
            self._lesson_view = self._attention.view
        return self._describe(frame, picture, small, parts[:_MOST_THINGS])

    def _describe(
        self, frame: Frame, picture: NDArray[np.uint8], small: NDArray[np.uint8], parts: list[Focus]
    ) -> _Look:
        describe_part, bystanders = partial(self._describer.describe, frame, picture), []
        if frame.key == "teach" or (frame.key == "ask" and not parts):
            # The teacher may mean the bystander after all. The words will tell.
            bystanders = self._attention.view.bystanders[:1]
        if len(parts) > 1 and frame.key != "teach":
            # Of things with an equal claim, a known one comes first.
            parts.sort(key=lambda part: not self._is_known(describe_part(part, roughly=True)))
        elif bystanders and frame.key == "ask" and self._is_known(describe_part(bystanders[0], roughly=True)):
            parts, bystanders = bystanders, []
        rivals = [describe_part(part, roughly=True).thing for part in parts[1:] + bystanders]
        if not parts:
            return _Look(frame, small, rivals=rivals)
        thing = describe_part(parts[0]).thing
        return _Look(frame, small, thing.summary, parts[0].box, thing.crop_jpeg, parts[0].since_s, rivals)

    def _is_known(self, description: Description) -> bool:
        if description.is_known is None:
            description.is_known = self._views.is_known(description.thing.summary.array[0])
        return description.is_known


def _compile(settings: SightSettings) -> None:
    """Run each kernel once, so that the first frame does not wait for the compiler."""
    picture, attention = np.zeros((16, 16, 3), np.uint8), Attention(settings)
    picture[5:11, 5:11] = 255
    for t_s in (0.0, 1.0):
        attention.follow(picture, t_s)
    describe(picture, Focus(np.ones((16, 16), np.uint8), (0.0, 0.0, 1.0, 1.0)))
