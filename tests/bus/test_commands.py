import asyncio

from bus.address import ANY_FREE_PORT
from bus.connection import Connection
from bus.hub import Hub
from protocols.robot import Action
from tests.wire import Heard, RawClient, on_loop, until


def fields(name, effector="body"):
    return {"boot": 1, "t_s": 0.0, "effector": effector, "name": str(name), "cause": "x", "expires_s": 9.0}


def robot_on(hub, obeyed):
    def obey(command):
        obeyed.append(command)
        return "done"

    return Connection(hub.address, role="robot", name="onboard", obey=obey)


def associator_on(hub):
    return Connection(hub.address, role="associator", name="associator")


@on_loop
async def test_a_command_is_resent_until_the_robot_answers_and_a_watcher_sees_it_once():
    obeyed, watched = [], Heard()
    with (
        Hub(ANY_FREE_PORT) as hub,
        associator_on(hub) as sender,
        Connection(hub.address, role="watcher", name="watcher", hears=[Action], on_message=watched),
    ):
        await sender.joined(["watcher"])
        answer = sender.command(Action(**fields("left")))
        await asyncio.sleep(0.35)
        assert not answer.done()
        with robot_on(hub, obeyed):
            assert await answer == "done"
        assert obeyed == watched == [Action(**fields("left"))]


@on_loop
async def test_a_command_that_no_one_answers_is_given_up():
    with Hub(ANY_FREE_PORT) as hub, associator_on(hub) as sender:
        assert await sender.command(Action(**fields("left"))) is None


@on_loop
async def test_order_is_per_effector_and_a_repeat_is_only_acknowledged():
    obeyed = []
    with (
        Hub(ANY_FREE_PORT) as hub,
        robot_on(hub, obeyed) as robot,
        RawClient(hub.address, "associator", ["ack"]) as sender,
    ):
        await asyncio.gather(robot.joined(), sender.receive("roster"))
        outcomes = []
        for sequence, effector in [(5, "body"), (5, "body"), (3, "body"), (4, "head")]:
            sender.send("action", fields(sequence, effector), sequence)
            outcomes.append((await sender.receive("toddle/ack"))[4]["outcome"])
        assert outcomes == ["done", "done", "superseded", "done"]
        assert [action.name for action in obeyed] == ["5", "4"]


@on_loop
async def test_senders_do_not_supersede_each_other():
    with Hub(ANY_FREE_PORT) as hub, robot_on(hub, []):
        for _ in range(2):
            with associator_on(hub) as sender:
                answers = [await sender.command(Action(**fields(k))) for k in range(3)]
                assert answers == ["done"] * 3


@on_loop
async def test_hub_restarts_cause_no_duplicate_and_no_inversion():
    obeyed, answers = [], []
    hub = Hub(ANY_FREE_PORT)
    with associator_on(hub) as sender, robot_on(hub, obeyed):
        for number in range(400):
            answers.append(sender.command(Action(**fields(number))))
            await asyncio.sleep(0.002)
            if number % 80 == 40:
                hub.close()
                hub = Hub(hub.address)
        with hub:
            await until(lambda: all(answer.done() for answer in answers))
    numbers = [int(action.name) for action in obeyed]
    assert numbers == sorted(set(numbers))
    assert numbers[-1] == 399
    assert {number for number, answer in enumerate(answers) if answer.result() == "done"} <= set(numbers)
    assert {answer.result() for answer in answers} <= {"done", "superseded"}
