import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from protocols.errors import ToddleError
from tests.toddle.live.processes import read_until, started
from tests.toddle.monitor.stage import Stage, wait_until
from toddle import Client, messages

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def stage():
    with Stage() as stage:
        yield stage


def test_it_imposes_and_rewards(stage):
    with Client(stage.address) as client:
        cues = client.subscribe(messages.Cue)
        assert client.impose("left") == "unarmed"
        assert client.reward(np.float32(0.5)) == client.signal(messages.Arm(on=True)) == "done"
        assert client.impose("left") == "done"
        assert client.impose("fly") == "unable"
        heard = [cues.get(20).signal for _ in range(2)]
    assert heard == [messages.Impose(name="left"), messages.Reward(value=0.5)]
    list(cues)  # It ends with the client.
    with pytest.raises(ToddleError, match="closed"):
        client.status()


def test_a_sense_may_be_an_array_of_probabilities(stage):
    with Client(stage.address) as client:
        percepts = client.subscribe(messages.Percept)
        client.sense("smell", np.array([0.25, 0.75]))
        assert percepts.get(20).states == {0: 0.25, 1: 0.75}


def test_a_slow_reader_gets_the_newest_frame(stage):
    with Client(stage.address) as client:
        frames = client.subscribe(messages.Frame)
        now_s, dropped = client.status().t_s, frames.dropped
        wait_until(lambda: frames.dropped > dropped + 3)
        assert frames.get(20).t_s > now_s


def test_a_subscription_outlasts_the_hub(stage):
    with Client(stage.address) as client:
        statuses = client.subscribe(messages.Status)
        stage.stop_hub()
        while statuses.get(0.3):
            pass
        stage.start_hub()
        assert statuses.get(20)


def test_mistakes_are_named(stage):
    with Client(stage.address) as client:
        for mistake, cause in [
            (lambda: client.reward(2), "<= 1"),
            (lambda: client.reward(float("nan")), "value"),
            (lambda: client.impose(""), "name"),
            (lambda: client.signal("stop"), "Stop"),
            (lambda: client.edit(messages.Stop(on=True)), "Rename"),
            (lambda: client.subscribe("thought"), "Thought"),
            (lambda: client.subscribe([messages.Thought]), "Thought"),
            (lambda: client.sense("smell", {1: 3.0}), "states"),
            (lambda: client.sense("sight", {}), "own senses"),
        ]:
            with pytest.raises(ToddleError, match=cause):
                mistake()
    with Client(stage.address, "rex", timeout_s=2) as client, pytest.raises(ToddleError, match="rex is not"):
        client.reward(1)
    stage.stop_hub()
    with pytest.raises(ToddleError, match="no hub answers"):
        Client(stage.address, timeout_s=0.2)
    stage.start_hub()


def test_the_examples_watch_and_add_a_sense(tmp_path):
    def thought_of(degrees):
        thoughts = client.subscribe(messages.Thought)
        print(degrees, file=sense.stdin, flush=True)
        return next(thought for thought in thoughts if thought.cause == "sensed")

    with (
        Stage(tmp_path / "brain") as stage,
        Client(stage.address) as client,
        started(EXAMPLES / "own_monitor.py", stage.address, python=[sys.executable]) as monitor,
        subprocess.Popen(
            [sys.executable, EXAMPLES / "own_sense.py", stage.address], stdin=subprocess.PIPE, text=True
        ) as sense,
    ):
        lessons, concepts = client.subscribe(messages.Lesson), {}
        for toy, degrees in [("teapot", 80), ("fish", 5)]:
            stage.room.show(toy)
            assert thought_of(degrees).concept is None
            heard = client.subscribe(messages.Utterance)
            client.signal(messages.Hold(key="teach"))
            assert heard.get(30)
            client.signal(messages.Hold(key=""))
            concepts[degrees] = lessons.get(30).concept
        assert len(set(concepts.values()) - {None}) == 2
        assert {degrees: thought_of(degrees).concept for degrees in concepts} == concepts
        stage.room.say("duck")
        read_until(monitor, "heard")
