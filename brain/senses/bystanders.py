"""What is in view in lesson after lesson, whatever is being taught: the teacher's face, a sleeve, a lamp."""

from itertools import combinations, compress
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from brain.senses.palettes import Palette, likeness, palette_of
from brain.senses.subject import Colours, Focus, parts_of
from brain.store import Store

_LESSONS = 12
_ABSENT_SHARE = 0.3  # Of lessons, which a bystander may miss.
# Less than this beside the largest part, and less than that of the frame, is a shadow or a fragment.
_SLIVER, _SLIVER_AREA = 0.12, 0.007
_CONTAINED, _ALIKE, _UNLIKE = 0.75, 0.87, 0.7
_SLACK = 1.3  # A bystander is usually larger than the least that it was.
_NOTCHES, _NOTCH_DEPTH_PX = 5, 1.5
# A piece that is cut off must be this much more like the usual colours than the whole, and than the rest.
_CUT_GAIN, _CUT_CONTRAST = 0.005, 0.08
_SOLIDITY_WEIGHT = 0.3


class View(NamedTuple):
    """All that stands out in one picture."""

    colours: Colours
    things: list[Focus]
    bystanders: list[Focus]


class Bystanders:
    """Remembers how much of each colour stood out in recent lessons, which says nothing of where."""

    def __init__(self, store: Store | None = None) -> None:
        self._store = store
        kept = store.get_arrays("bystanders") if store else None
        self._lessons: list[Palette] = list(kept["palettes"].astype(np.float32)) if kept else []
        self._proofs: list[bool] = kept["proofs"].tolist() if kept else []
        """Whether each lesson showed the usual colours as a part of their own, beside a thing unlike them."""
        self._estimate()

    def sort(self, parts: list[Focus], colours: Colours) -> View:
        """A bystander that touches a thing is cut from it."""
        if self._usual is None or not parts:
            return View(colours, parts, [])
        return _sorted(parts, colours, self._usual)

    def learn(self, view: View) -> None:
        """From all that stood out during a lesson. Call it within a transaction of the store."""
        parts = view.things + view.bystanders
        palettes = _palettes(parts, view.colours)
        areas = palettes.sum(axis=1)
        palettes = palettes[_sizeable(areas)]
        if len(palettes) == 1 and len(_notches(parts[areas.argmax()])) < 2:
            return
        # A lesson takes the place of one like it, so that drilling a thing does not make it usual.
        repeats = [k for k, other in enumerate(self._lessons) if _lie_within(palettes, other).all()]
        if repeats or len(self._lessons) == _LESSONS:
            dropped = repeats[0] if repeats else 0
            del self._lessons[dropped], self._proofs[dropped]
        self._lessons.append(palettes.sum(axis=0))
        usual = self._common_colours()
        # Once a bystander is known, a thing of much the same colours is no evidence against it.
        unlike = _UNLIKE if self._usual is None else 1.0
        self._proofs.append(
            usual is not None and _is_proof(_sorted(parts, view.colours, usual), usual, unlike)
        )
        self._estimate()
        if self._store:
            kept = {"palettes": np.array(self._lessons, np.float16), "proofs": np.array(self._proofs)}
            self._store.put_arrays("bystanders", kept)

    def _common_colours(self) -> Palette | None:
        if len(self._lessons) < 2:
            return None
        common: Palette = np.sort(self._lessons, axis=0)[int(_ABSENT_SHARE * (len(self._lessons) - 1))]
        return common if common.sum() > _SLIVER_AREA else None

    def _estimate(self) -> None:
        """Things that merely share some colours, as portraits do, have no bystander among them."""
        self._usual = self._common_colours() if 2 * sum(self._proofs) >= len(self._proofs) else None


def _sorted(parts: list[Focus], colours: Colours, usual: Palette) -> View:
    parts = [piece for part in parts for piece in _cut_apart(part, colours, usual)]
    palettes = _palettes(parts, colours)
    alike, sizeable = likeness(palettes, usual), _sizeable(palettes.sum(axis=1))
    is_usual = _lie_within(palettes, usual) | (alike > _ALIKE)
    if is_usual[sizeable].all():
        # A thing may have a bystander's colours.
        least = np.where(sizeable, alike, np.inf).argmin()
        is_usual[:] = True
        is_usual[least] = sizeable.sum() == 1 and alike[least] > _ALIKE
    bystanders = sorted(compress(parts, is_usual), key=lambda part: -part.prominence)
    return View(colours, list(compress(parts, ~is_usual)), bystanders)


def _is_proof(view: View, usual: Palette, unlike: float) -> bool:
    if not (view.things and view.bystanders):
        return False
    thing = max(view.things, key=lambda part: part.prominence)
    left, _, right, _ = view.bystanders[0].box
    # What lies above or below may be its own hair or clothes.
    if left < (thing.box[0] + thing.box[2]) / 2 < right:
        return False
    palettes = _palettes([thing, *view.bystanders], view.colours)
    shown, bystanders = palettes[0], palettes[1:].sum(axis=0)
    whole = likeness(bystanders, usual) > _ALIKE and 0.5 < bystanders.sum() / usual.sum() < 2
    return bool(whole and shown.sum() > _SLIVER_AREA and likeness(shown, usual) < unlike)


def _palettes(parts: list[Focus], colours: Colours) -> Palette:
    return np.array([palette_of(colours, part.mask) for part in parts])


def _sizeable(areas: NDArray[np.floating]) -> NDArray[np.bool_]:
    return np.asarray(areas >= min(_SLIVER * areas.max(), _SLIVER_AREA))


def _lie_within(palettes: Palette, other: Palette) -> NDArray[np.bool_]:
    return np.asarray(np.minimum(palettes, _SLACK * other).sum(axis=1) > _CONTAINED * palettes.sum(axis=1))


def _cut_apart(part: Focus, colours: Colours, usual: Palette) -> list[Focus]:
    """Where two things touch, their outline has a notch on either side. Cut there to free a bystander."""
    whole = palette_of(colours, part.mask)
    if np.minimum(whole, usual).sum() < _CONTAINED * usual.sum():
        return [part]
    least, best, halves = max(_ALIKE, float(likeness(whole, usual)) + _CUT_GAIN), 0.0, []
    for ends in combinations(_notches(part) if least < 1 else (), 2):
        halved = part.mask.copy()
        cv2.line(halved, *ends, 0)
        count, labels, stats, _ = cv2.connectedComponentsWithStats(halved, connectivity=4)
        areas = stats[1:, cv2.CC_STAT_AREA]
        if count < 3 or _sizeable(areas / halved.size).sum() < 2:
            continue
        pieces = [(labels == 1 + piece).view(np.uint8) for piece in np.argsort(areas)[-2:]]
        palettes = np.array([palette_of(colours, piece) for piece in pieces])
        alike = likeness(palettes, usual)
        freed = int(alike.argmax())
        if (
            palettes[freed].sum() > _CONTAINED * usual.sum()
            and alike[freed] > least
            and np.ptp(alike) > _CUT_CONTRAST
        ):
            # The best cut leaves none of the thing sticking out of the bystander.
            hull = cv2.contourArea(cv2.convexHull(cv2.findNonZero(pieces[freed])))
            merit = alike[freed] + _SOLIDITY_WEIGHT * cv2.countNonZero(pieces[freed]) / (hull + 1)
            if merit > best:
                best, halves = merit, pieces
    return [piece for half in halves for piece in parts_of(half, 0)[-1:]] or [part]


def _notches(part: Focus) -> list[list[int]]:
    """The deepest points of the deepest hollows in a part's outline."""
    outline = max(cv2.findContours(part.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
    try:
        found = cv2.convexityDefects(outline, cv2.convexHull(outline, returnPoints=False))
    except cv2.error:  # The outline touches itself.
        return []
    hollows: NDArray[np.int32] = np.reshape(() if found is None else found, (-1, 4)).astype(np.int32)
    deepest = hollows[np.argsort(-hollows[:, 3])[:_NOTCHES]]
    return [outline[point, 0].tolist() for _, _, point, depth in deepest if depth > 256 * _NOTCH_DEPTH_PX]
