"""An action waits for neither the disk nor a new frame."""

import asyncio
import sqlite3
from contextlib import ExitStack, closing

from brain.workers.registry import WORKER_NAMES
from bus.address import ANY_FREE_PORT
from bus.connection import Connection
from protocols.mind import Applied, Lesson, Revision
from protocols.robot import Audio, Cue, Frame, Impose
from tests.brain.workers.nursery import Brain, captured, padded, picture, showing, word
from tests.wire import Heard, on_loop, until
from toddle.live.child import HUB
from toddle.live.crew import Crew
from toddle.live.runner import roster_of


@on_loop
async def test_a_command_is_obeyed_while_commits_block_and_the_camera_has_stopped(tmp_path):
    with Brain.at(tmp_path) as brain:
        brain.show(*(showing("apple", take, called="fish", action="left") for take in range(3)))
    obeyed, heard = [], Heard()

    def say(name, take, t_s):
        sound = padded(word(name, take))
        for at in range(0, len(sound), 320):
            robot.publish(Audio(boot=1, t_s=t_s + at / 16000, pcm=sound[at : at + 320].tobytes()))

    with ExitStack() as stack:
        crew = stack.enter_context(Crew(ANY_FREE_PORT, "toddle", tmp_path))
        await crew.start([HUB, *WORKER_NAMES])
        robot = stack.enter_context(
            Connection(crew.address, role="robot", name="r", obey=lambda it: obeyed.append(it.name) or "done")
        )
        watcher = stack.enter_context(
            Connection(
                crew.address,
                role="watcher",
                name="watcher",
                hears=(Revision, Applied, Lesson),
                on_message=lambda envelope: heard.append(envelope.body),
            )
        )
        await crew.watch_over(robot.joined([*roster_of(WORKER_NAMES), "watcher"]))
        await watcher.joined()
        locks = [
            stack.enter_context(closing(sqlite3.connect(tmp_path / f"{name}.sqlite", isolation_level=None)))
            for name in ("hearing", "associator", "sight", "concepts")
        ]
        for lock in locks[:3]:
            lock.execute("BEGIN IMMEDIATE")
        robot.publish(Frame(boot=1, t_s=0.0, jpeg=picture("apple"), still=True))  # and never another
        for message in captured(showing("duck", action="right")):
            if isinstance(message, Audio | Cue):
                robot.publish(message)
        say("teapot", 0, 20.0)  # So late that the lesson waits no longer for sight.
        await until(lambda: heard.of(Revision))
        number = heard.of(Revision)[0].number
        locks[3].execute("BEGIN IMMEDIATE")
        robot.publish(Cue(boot=1, t_s=21.0, signal=Impose(name="back")))
        say("fish", 5, 30.0)
        say("duck", 0, 40.0)
        await until(lambda: obeyed[-2:] == ["left", "right"])
        await asyncio.sleep(0.1)
        assert not heard.of(Lesson)
        assert all(applied.number < number for applied in heard.of(Applied))
        for lock in locks:
            lock.execute("ROLLBACK")
        await until(lambda: heard.of(Lesson))
        assert heard.of(Lesson)[0].learned
