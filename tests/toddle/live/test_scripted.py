import asyncio
import time

import numpy as np
import pytest

from bus.address import ANY_FREE_PORT
from bus.connection import Connection
from bus.hub import Hub
from onboard.config import RobotConfig
from protocols.errors import ToddleError
from protocols.mind import Listening, Sighting, Thought
from protocols.robot import Audio, Cue, Frame, Hold, Mute, Touch
from tests.wire import Heard, on_loop, until
from toddle.live import scripted
from toddle.live.scripted import ScriptedRobot
from toddle.script import Showing, play

SHOWINGS = [
    Showing(pictures=(b"a", b"b"), sound=np.arange(9000, dtype=np.int16), action="left", reward=1.0),
    Showing(sound=np.ones(2_000_000, np.int16), key="ask", touch={"rein": 1.0}),
    Showing(video=(b"c", b"d", b"e"), key=""),
]


def slow_senses(hub, heard):
    """Marks all that it gets, a little late."""

    def on_message(envelope):
        heard(envelope)
        stamp = {"boot": envelope.body.boot, "t_s": getattr(envelope.body, "end_s", envelope.body.t_s)}
        marks = {
            Audio: [Listening(**stamp, quiet_since_s=0.0)],
            Frame: [
                Sighting(**stamp, key="", states={}, summary=None),
                Thought(**stamp, cause="seen", key="", concept=None, beliefs={}),
            ],
        }
        for mark in marks.get(type(envelope.body), ()):
            asyncio.get_running_loop().call_later(0.005, connection.publish, mark)

    hears = [Audio, Frame, Touch, Cue]
    connection = Connection(hub.address, role="worker", name="senses", hears=hears, on_message=on_message)
    return connection


def robot_on(hub):
    return ScriptedRobot(RobotConfig(hub=hub.address), speaker=None, body=None)


@on_loop
async def test_at_full_speed_a_slow_brain_gets_exactly_what_teach_would_give_it():
    heard = Heard()
    with Hub(ANY_FREE_PORT) as hub, slow_senses(hub, heard), robot_on(hub) as robot:
        await robot.connection.joined(["senses", "senses.video"])
        for showing in SHOWINGS:
            await robot.show(showing)
        expected = Heard(play(SHOWINGS, robot.connection.boot))
        await until(lambda: len(heard.of(Audio)) == len(expected.of(Audio)))
    for kind in (Audio, Frame, Touch):
        assert heard.of(kind) == expected.of(kind)
    assert [cue for cue in heard.of(Cue) if not isinstance(cue.signal, Hold | Mute)] == expected.of(Cue)
    assert [cue.signal.key for cue in heard.of(Cue) if isinstance(cue.signal, Hold)] == [
        "teach",
        "",
        "ask",
        "",
    ]


@on_loop
async def test_the_speed_is_a_limit():
    with Hub(ANY_FREE_PORT) as hub, slow_senses(hub, Heard()), robot_on(hub) as robot:
        await robot.connection.joined(["senses", "senses.video"])
        start_s = time.monotonic()
        await robot.show(SHOWINGS[0], speed=4)
        assert time.monotonic() - start_s > SHOWINGS[0].duration_s / 4 - 0.01


@on_loop
async def test_a_worker_that_never_answers_is_named(monkeypatch):
    monkeypatch.setattr(scripted, "_PATIENCE_S", 0.1)
    with Hub(ANY_FREE_PORT) as hub, robot_on(hub) as robot, pytest.raises(ToddleError, match="sight worker"):
        await robot.connection.joined()
        await robot.show(SHOWINGS[0])
