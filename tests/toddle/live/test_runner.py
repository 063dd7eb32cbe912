import asyncio
import time
from contextlib import asynccontextmanager

from brain.store import Store
from bus.address import ANY_FREE_PORT
from bus.connection import Connection
from bus.hub import Hub
from protocols.mind import Applied, Listening
from protocols.robot import Action, Touch
from protocols.runner import SenseLost, Tick
from tests.wire import Heard, on_loop, until
from toddle.live.runner import Runner


class Scribe:
    """A worker that keeps what it is given."""

    def __init__(self, takes, answer=lambda message: []):
        self.takes = takes
        self.given = Heard()
        self._answer = answer

    def handle(self, message):
        self.given.append(message)
        return self._answer(message)


@asynccontextmanager
async def running(worker, name, **peer):
    with Hub(ANY_FREE_PORT) as hub, Connection(hub.address, name="peer", **peer) as connection:
        task = asyncio.create_task(Runner(worker, name, hub.address, "toddle").run())
        await connection.joined([name])
        yield connection
        task.cancel()


def mark():
    return Listening(boot=1, t_s=0.0, quiet_since_s=0.0)


@on_loop
async def test_a_sense_is_lost_once_after_a_second_without_marks():
    worker = Scribe((Tick, SenseLost))
    async with running(worker, "concepts", role="worker") as hearing:
        while len(worker.given.of(Tick)) < 8:
            hearing.publish(mark())
            last_mark_s = time.monotonic()
            await asyncio.sleep(0.05)
        assert worker.given.of(SenseLost) == [SenseLost(sense="sight")]
        await until(lambda: len(worker.given.of(SenseLost)) == 2)
        assert time.monotonic() - last_mark_s > 0.95
        assert worker.given.of(SenseLost)[1].sense == "hearing"
        assert not worker.given.of(Listening)


@on_loop
async def test_a_sense_is_not_blamed_for_the_workers_own_pause():
    worker = Scribe(
        (Touch, Tick, SenseLost), lambda message: time.sleep(1.5 * isinstance(message, Touch)) or []
    )
    async with running(worker, "concepts", role="robot") as robot:
        robot.publish(Touch(boot=1, t_s=0.0, values={}))
        await until(lambda: worker.given.of(Touch) and isinstance(worker.given[-1], Tick))
        assert not worker.given.of(SenseLost)


@on_loop
async def test_a_workers_own_marks_count_but_do_not_come_back():
    worker = Scribe((Tick, SenseLost, Listening), lambda message: [mark()])
    async with running(worker, "hearing", role="watcher"):
        await until(lambda: len(worker.given.of(Tick)) >= 8)
        assert (worker.given.of(SenseLost), worker.given.of(Listening)) == ([SenseLost(sense="sight")], [])


@on_loop
async def test_the_associators_actions_reach_the_robot():
    action = Action(boot=1, t_s=0.0, effector="body", name="left", cause="heard", expires_s=1.0)
    obeyed = []
    worker = Scribe((Touch,), lambda message: [action])
    async with running(
        worker, "associator", role="robot", obey=lambda it: obeyed.append(it) or "done"
    ) as robot:
        robot.publish(Touch(boot=1, t_s=0.0, values={}))
        await until(lambda: obeyed == [action])


@on_loop
async def test_an_acknowledgement_never_overtakes_one_that_waited_for_the_disk(tmp_path):
    store, heard = Store(tmp_path / "hearing.sqlite", writable=True), Heard()

    def answer(_):
        with store.transaction():
            store.put("sound", 0, bytes(5_000_000))
        yield Applied(worker="hearing", number=1)
        while store.saved():
            time.sleep(0.01)
        yield Applied(worker="hearing", number=2)

    worker = Scribe((Listening,), answer)
    worker.store = store
    peer = {"role": "worker", "hears": [Applied], "on_message": lambda envelope: heard.append(envelope.body)}
    async with running(worker, "hearing", **peer) as concepts:
        concepts.publish(mark())
        await until(lambda: len(heard) == 2)
    store.close()
    assert [applied.number for applied in heard] == [1, 2]
