"""The sight worker: frames in, sightings out."""

from functools import partial
from typing import ClassVar, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from brain.folder import BrainFolder
from brain.senses.appearance import crop, describe
from brain.senses.attention import Attention, looks_the_same, working_picture
from brain.senses.depth import rough_disparity
from brain.senses.eyes import eye_of
from brain.senses.subject import Focus, colours_of, contrast_with_edges
from brain.senses.views import ViewModel
from brain.workers.follower import Follower
from protocols.base import Message
from protocols.mind import Matrix, Revision, Rival, Sighting
from protocols.robot import Frame, Status
from protocols.runner import Tick

_CROP_SIDE = 128
_MOST_THINGS = 3
_ENOUGH_SIDE = 320
_REDUCED = {1: cv2.IMREAD_COLOR, 2: cv2.IMREAD_REDUCED_COLOR_2, 4: cv2.IMREAD_REDUCED_COLOR_4}
_SAVE_EVERY_FRAMES = 1000
# Attention still runs this often on a view that does not change, so that the background can settle.
_LOOK_AGAIN_S = 1.0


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
        self._attention = Attention(self._settings)
        self._look: _Look | None = None
        self._likelihoods: NDArray[np.float64] | None = None
        self._states: dict[int, float] | None = None
        self._reduction = 1
        self._key, self._paused = "", False
        self._unsaved_frames = 0
        _compile()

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

    def _save(self) -> None:
        with self._store.transaction():
            self._views.save_transitions()
        self._unsaved_frames = 0

    def _apply(self, revision: Revision) -> None:
        if "sight" in revision.senses:
            self._views.apply(revision.senses["sight"])
            self._likelihoods = self._states = None

    def _see(self, frame: Frame) -> list[Message]:
        if self._look and self._look.frame.boot != frame.boot:
            self._look, self._attention = None, Attention(self._settings)
            self._views.chain.reset()
        look = self._attend(frame)
        if look is None:
            return []
        if look is not self._look or self._likelihoods is None:
            self._likelihoods = self._views.likelihoods(look.summary.array[0] if look.summary else None)
            self._look, self._states = look, None
        if self._states is None or not frame.still:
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

    def _attend(self, frame: Frame) -> _Look | None:
        """The last look again if nothing has changed, and None if the frame is no picture."""
        last = self._look if self._look and self._look.frame.still == frame.still else None
        if last and not frame.still and frame.t_s > last.frame.t_s + _LOOK_AGAIN_S:
            last = None
        if last and frame.jpeg == last.frame.jpeg:
            return last
        picture = self._decode(frame)
        if picture is None:
            return None
        small = working_picture(picture)
        if frame.still:
            parts = self._attention.subject(small)
        elif last and looks_the_same(small, last.small):
            return last
        else:
            nearness = partial(_nearness, frame, picture)
            parts = self._attention.follow(small, frame.t_s, held=bool(frame.key), nearness=nearness)
        if not parts:
            return _Look(frame, small)
        things = [
            (
                Matrix.of(self._eye(*self._attention.closer_look(picture, part))),
                _thumbnail(picture, part),
                part,
            )
            for part in parts[:_MOST_THINGS]
        ]
        if len(things) > 1 and frame.key != "teach":
            # Of things with an equal claim, a known one comes first.
            things.sort(key=lambda thing: not self._views.is_known(thing[0].array[0]))
        (summary, crop_jpeg, focus), rivals = things[0], [Rival(*thing[:2]) for thing in things[1:]]
        return _Look(frame, small, summary, focus.box, crop_jpeg, focus.since_s, rivals)

    def _decode(self, frame: Frame) -> NDArray[np.uint8] | None:
        """Video is decoded at the reduced size that its last frame showed to be enough."""
        reduction = 1 if frame.still or self._look is None else self._reduction
        picture = _picture(frame.jpeg, _REDUCED[reduction])
        if picture is None:
            return None
        side = reduction * max(picture.shape[:2])
        self._reduction = max(factor for factor in _REDUCED if factor == 1 or side >= factor * _ENOUGH_SIDE)
        return _within(picture, side // self._reduction)


def _compile() -> None:
    """Run each kernel once, so that the first frame does not wait for the compiler."""
    picture = np.zeros((16, 16, 3), np.uint8)
    contrast_with_edges(colours_of(picture))
    describe(picture, Focus(np.ones((16, 16), np.uint8), (0.0, 0.0, 1.0, 1.0)))


def _picture(jpeg: bytes, flags: int) -> NDArray[np.uint8] | None:
    """OpenCV raises on some bytes that are no picture, and returns None on others."""
    try:
        picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), flags)
    except cv2.error:
        return None
    return None if picture is None else np.asarray(picture, np.uint8)


def _nearness(frame: Frame, left: NDArray[np.uint8]) -> NDArray[np.float32] | None:
    """The disparity of a stereo pair. Attention asks for it only when it has a choice to make."""
    right = _picture(frame.right_jpeg, cv2.IMREAD_REDUCED_GRAYSCALE_2)
    if right is None:
        return None
    return rough_disparity(np.asarray(cv2.cvtColor(left, cv2.COLOR_BGR2GRAY), np.uint8), right)


def _within(picture: NDArray[np.uint8], side: int) -> NDArray[np.uint8]:
    scale = side / max(picture.shape[:2])
    if scale >= 1:
        return picture
    size = max(1, round(picture.shape[1] * scale)), max(1, round(picture.shape[0] * scale))
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)


def _thumbnail(picture: NDArray[np.uint8], focus: Focus) -> bytes:
    return cv2.imencode(".jpg", _within(crop(picture, focus), _CROP_SIDE), [cv2.IMWRITE_JPEG_QUALITY, 85])[
        1
    ].tobytes()
