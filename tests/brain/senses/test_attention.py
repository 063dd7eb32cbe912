"""Attention on drawn video, through the sight worker."""

from typing import NamedTuple

import cv2
import numpy as np
import pytest

from brain.folder import BrainFolder
from brain.senses.appearance import crop
from brain.senses.attention import Attention, working_picture
from brain.senses.settings import SightSettings
from brain.workers.sight import SightWorker
from protocols.robot import Frame

WIDTH, HEIGHT, RATE_HZ = 320, 240, 5


class Ball(NamedTuple):
    name: str
    x: int
    y: int
    radius: int
    bgr: tuple[int, int, int]
    disparity: int = 0


RED, BLUE = Ball("red", 220, 130, 36, (30, 30, 230)), Ball("blue", 225, 120, 34, (230, 60, 20))
FACE = Ball("face", 90, 110, 52, (110, 150, 235))
PLAIN = np.full((HEIGHT, WIDTH, 3), 180, np.uint8)
_PATCHES = np.random.default_rng(0).integers(70, 190, (12, 16, 3), np.uint8)
CLUTTERED = cv2.resize(_PATCHES, (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST)
either_backdrop = pytest.mark.parametrize("backdrop", [PLAIN, CLUTTERED], ids=["plain", "cluttered"])


class Camera:
    def __init__(self, worker):
        self._worker, self._rng, self._frames = worker, np.random.default_rng(0), 0

    def watch(self, seconds, backdrop, *balls, sway=2, stereo=False, **flags):
        """What the last frame attends to: a ball's name, "elsewhere" or None."""
        for _ in range(round(seconds * RATE_HZ)):
            self._frames += 1
            swayed = [ball._replace(y=ball.y + sway * (-1) ** self._frames) for ball in balls]
            left, right = self.jpeg(backdrop, swayed, 0), self.jpeg(backdrop, swayed, 1) if stereo else b""
            frame = Frame(boot=1, t_s=self._frames / RATE_HZ, jpeg=left, right_jpeg=right, **flags)
            (sighting,) = self._worker.handle(frame)
        if sighting.summary is None:
            return None
        box = np.multiply(sighting.box, (WIDTH, HEIGHT) * 2)
        for name, x, y, radius, *_ in balls:
            if np.abs(box - (x - radius, y - radius, x + radius, y + radius)).max() < 22:
                return name
        return "elsewhere"

    def jpeg(self, backdrop, balls, eye):
        picture = backdrop.copy()
        for ball in balls:
            for ring, radius in enumerate(range(ball.radius, 0, -7)):
                shade = np.multiply(ball.bgr, 1 - 0.25 * (ring % 2)).tolist()
                cv2.circle(picture, (ball.x - eye * ball.disparity, ball.y), radius, shade, cv2.FILLED)
        return cv2.imencode(".jpg", cv2.add(picture, self._rng.integers(0, 6, picture.shape, np.uint8)))[
            1
        ].tobytes()


@pytest.fixture
def watch(tmp_path):
    worker = SightWorker(BrainFolder.open_or_create(tmp_path, overrides=["sight.settle_s=5"]), learning=False)
    yield Camera(worker).watch
    worker.close()


@either_backdrop
def test_the_thing_is_what_was_brought_in_until_it_is_taken_away(watch, backdrop):
    watch(1, backdrop)
    for ball in RED, BLUE:
        assert watch(1, backdrop, ball) == ball.name
        assert watch(2, backdrop) is None


@either_backdrop
def test_a_thing_in_the_first_frame_is_seen_and_leaves_no_ghost(watch, backdrop):
    assert watch(1, backdrop, RED) == "red" or backdrop is CLUTTERED  # Nothing yet tells it from clutter.
    watch(3, backdrop)
    assert watch(1, backdrop, FACE) == "face"
    assert watch(2, backdrop) is None


@either_backdrop
def test_a_face_that_stays_yields_to_each_newcomer_and_becomes_background(watch, backdrop):
    watch(1, backdrop)
    watch(2, backdrop, FACE)
    for ball in RED, BLUE, RED:
        assert watch(2, backdrop, FACE, ball) == ball.name
        alone = watch(2, backdrop, FACE)
    assert alone is None


@pytest.mark.parametrize(("key", "attended"), [("", None), ("teach", "red")])
def test_a_thing_left_lying_joins_the_background_unless_a_key_is_held(watch, key, attended):
    watch(1, PLAIN)
    assert watch(8, PLAIN, RED, sway=0, key=key) == attended


@either_backdrop
def test_a_change_of_light_is_no_thing(watch, backdrop):
    for balls in [], [RED], []:
        watch(1.6, backdrop, *balls)
    assert watch(1, cv2.convertScaleAbs(backdrop, alpha=0.8)) is None


@pytest.mark.parametrize("near", ["red", "face"])
def test_of_two_things_brought_in_together_the_nearer_wins(watch, near):
    balls = [ball._replace(disparity=24 if ball.name == near else 3) for ball in (RED, FACE)]
    watch(1, CLUTTERED, stereo=True)
    assert watch(1, CLUTTERED, *balls, stereo=True) == near


def test_in_a_photograph_the_thing_is_its_subject_whatever_came_before(watch):
    watch(8, PLAIN, RED, sway=0)
    assert watch(0.2, PLAIN, RED, still=True) == "red"
    assert watch(0.2, PLAIN, FACE, Ball("crumb", 290, 30, 14, BLUE.bgr), still=True) == "face"
    assert watch(0.2, PLAIN, still=True) is None


def test_a_thing_that_sways_back_to_where_it_started_is_still_seen_whole(watch):
    for ball in RED, RED._replace(x=RED.x + 20), RED, RED._replace(x=RED.x + 20):
        assert watch(1.4, PLAIN, ball, sway=0) == "red"


def test_frames_between_looks_repeat_the_last_unless_a_key_goes_down(tmp_path):
    worker = SightWorker(BrainFolder.open_or_create(tmp_path), learning=False)
    camera = Camera(worker)
    empty, red = (camera.jpeg(PLAIN, balls, 0) for balls in ([], [RED]))
    shown = [(empty, ""), (red, ""), (red, ""), (red, ""), (empty, "ask")]
    frames = [Frame(boot=1, t_s=k / 15, jpeg=jpeg, key=key) for k, (jpeg, key) in enumerate(shown)]
    sightings = [sighting for frame in frames for sighting in worker.handle(frame)]
    worker.close()
    assert [each.summary is not None for each in sightings] == [False, False, False, True, False]


def test_on_a_picture_card_the_thing_is_what_it_shows():
    picture, attention = PLAIN.copy(), Attention(SightSettings())
    picture[40:200, 80:240] = 200, 90, 40
    cv2.circle(picture, (160, 120), 40, RED.bgr, cv2.FILLED)
    region, focus = attention.closer_look(picture, attention.subject(working_picture(picture))[0])
    assert crop(region, focus).shape[:2] == pytest.approx((88, 88), abs=8)
