import numpy as np
import pytest

from protocols.mind import Applied
from protocols.robot import Audio, Frame
from protocols.runner import SenseLost, Tick
from toddle.inprocess import Runner
from toddle.script import Showing


class Listener:
    def __init__(self, *takes, replies=lambda message: []):
        self.takes, self.replies, self.got = takes, replies, []

    def handle(self, message):
        self.got.append(message)
        return self.replies(message)


def applied(number):
    return Applied(worker="w", number=number)


def test_messages_reach_the_other_workers_in_the_order_sent():
    sender = Listener(
        Tick, Applied, replies=lambda m: [applied(1), applied(2)] if isinstance(m, Tick) else []
    )
    echo = Listener(Applied, replies=lambda message: [applied(10 * message.number)])
    deaf = Listener(Audio)
    emitted = Runner([sender, echo, deaf]).send(Tick(now_s=0))
    assert [message.number for message in emitted] == [1, 2, 10, 20]
    assert (echo.got, sender.got[1:], deaf.got) == (emitted[:2], emitted[2:], [])


def test_a_sense_is_lost_before_a_showing_that_lacks_it_and_at_the_end():
    worker = Listener(SenseLost, Frame)
    sound = np.ones(8000, np.int16)
    list(Runner([worker]).play([Showing(sound=sound), Showing(pictures=(b"a",))]))
    got = [getattr(message, "sense", "frame") for message in worker.got]
    assert got == ["sight", "hearing", "frame", "frame", "frame", "hearing", "sight"]


def test_each_play_is_a_new_boot_while_ticks_run_on():
    clock, ear = Listener(Tick), Listener(Audio)
    runner = Runner([clock, ear])
    for _ in range(2):
        list(runner.play([Showing(sound=np.ones(8000, np.int16))] * 2))
    assert len({block.boot for block in ear.got}) == 2
    assert runner.played_s == pytest.approx(4 * 1.3)
    assert [tick.now_s for tick in clock.got] == pytest.approx(np.arange(27) / 5)
