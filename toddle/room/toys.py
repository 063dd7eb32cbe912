"""The toys, each drawn from the back to the front as rounded parts on a square from -100 to 100."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Outline = NDArray[np.float64]
Colour = tuple[int, int, int]

_RED, _ORANGE, _YELLOW = (214, 38, 40), (245, 128, 24), (250, 214, 48)
_GREEN, _TEAL, _BLUE, _PURPLE = (70, 160, 58), (22, 150, 140), (40, 104, 214), (138, 70, 184)
_BROWN, _BLACK, _WHITE = (104, 66, 34), (20, 20, 26), (250, 250, 246)


@dataclass(frozen=True, eq=False)
class Part:
    outline: Outline
    colour: Colour
    painted: bool = False
    """A mark on the parts behind it, with no relief of its own."""


def _oval(x: float, y: float, half_width: float, half_height: float, tilt_deg: float = 0) -> Outline:
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    ring = (half_width * np.cos(angles) + 1j * half_height * np.sin(angles)) * np.exp(
        1j * np.radians(tilt_deg)
    )
    return np.column_stack((x + ring.real, y + ring.imag))


def _blob(corners: str) -> Outline:
    """A polygon, written as "x,y x,y ...", with its corners cut until it is smooth (Chaikin)."""
    points = np.array([corner.split(",") for corner in corners.split()], np.float64)
    for _ in range(4):
        following = np.roll(points, -1, axis=0)
        points = np.stack((3 * points + following, points + 3 * following), axis=1).reshape(-1, 2) / 4
    return points


def _eye(x: float, y: float) -> list[Part]:
    return [Part(_oval(x, y, 9, 10), _WHITE), Part(_oval(x + 2, y, 5, 6), _BLACK)]


def _apple() -> list[Part]:
    return [
        Part(_blob("-5,-36 -4,-66 -14,-88 -2,-92 6,-66 5,-36"), _BROWN),
        Part(_blob("2,-60 2,-60 20,-92 60,-86 60,-86 38,-56"), _GREEN),
        Part(_blob("0,-42 30,-62 76,-44 84,20 44,90 0,76 -44,90 -84,20 -76,-44 -30,-62"), _RED),
    ]


def _banana() -> list[Part]:
    return [
        Part(_blob("66,-24 70,-62 86,-64 86,-22"), (136, 140, 44)),
        Part(_blob("-98,-22 -86,-30 -40,12 30,8 70,-42 94,-34 76,34 10,66 -66,44"), _YELLOW),
        Part(_blob("-88,-14 -50,30 18,38 66,10 82,-28 68,14 18,42 -52,33"), (214, 168, 34), painted=True),
        Part(_oval(-96, -22, 9, 11), _BROWN, painted=True),
    ]


def _duck() -> list[Part]:
    return [
        Part(_blob("56,-46 98,-42 98,-30 82,-22 54,-22"), _ORANGE),
        Part(_blob("-96,-22 -54,8 0,-6 66,-8 84,44 46,82 -50,82 -88,40"), _GREEN),
        Part(_oval(30, -4, 28, 11), _WHITE),
        Part(_oval(30, -44, 38, 38), _GREEN),
        Part(_blob("-58,18 -58,18 10,14 36,36 10,64 -38,58"), (146, 200, 84)),
        *_eye(43, -53),
    ]


def _fish() -> list[Part]:
    return [
        Part(_blob("-40,0 -86,-50 -100,-44 -80,0 -100,44 -86,50"), _TEAL),
        Part(_blob("-26,-26 -24,-68 20,-66 48,-32"), _TEAL),
        Part(_blob("-14,30 -14,64 14,60 34,32"), _TEAL),
        Part(_blob("-66,0 -24,-42 44,-52 98,-10 98,12 44,52 -24,42"), _BLUE),
        Part(_blob("28,-60 44,-60 28,0 44,60 28,60 12,0"), (150, 210, 250), painted=True),
        Part(_blob("-8,-60 4,-60 -12,0 4,60 -8,60 -24,0"), (150, 210, 250), painted=True),
        Part(_oval(90, 12, 16, 2.5), _BLACK, painted=True),
        *_eye(62, -12),
    ]


def _rocket() -> list[Part]:
    return [
        Part(_blob("-18,56 18,56 14,84 0,102 0,102 -14,84"), _YELLOW),
        Part(_blob("-22,0 -56,34 -58,88 -58,88 -22,50"), _BLACK),
        Part(_blob("22,0 56,34 58,88 58,88 22,50"), _BLACK),
        Part(_blob("0,-100 0,-100 36,-52 38,24 22,68 22,68 -22,68 -22,68 -38,24 -36,-52"), _ORANGE),
        Part(_oval(0, -90, 50, 34), _BLACK, painted=True),
        Part(_oval(0, 38, 60, 7), _WHITE, painted=True),
        Part(_oval(0, -16, 20, 20), _WHITE),
        Part(_oval(0, -16, 14, 14), (84, 180, 230)),
    ]


def _teapot() -> list[Part]:
    spots = ((-30, 0), (4, -8), (34, 6), (-14, 30), (20, 36))
    return [
        Part(_blob("-44,-22 -88,-42 -104,10 -48,52 -44,36 -86,6 -78,-22 -48,-6"), _PURPLE),
        Part(_blob("44,14 68,6 74,-36 102,-40 88,-20 84,32 44,50"), _PURPLE),
        Part(_oval(0, 62, 40, 9), _PURPLE),
        Part(_oval(0, -56, 11, 11), _YELLOW),
        Part(_oval(0, -34, 36, 17), (184, 130, 220)),
        Part(_oval(0, 15, 62, 51), _PURPLE),
        *(Part(_oval(x, y, 7, 7), _WHITE, painted=True) for x, y in spots),
    ]


TOYS: dict[str, Callable[[], list[Part]]] = {
    "apple": _apple,
    "banana": _banana,
    "duck": _duck,
    "fish": _fish,
    "rocket": _rocket,
    "teapot": _teapot,
}
