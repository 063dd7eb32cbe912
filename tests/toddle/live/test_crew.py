import asyncio

import psutil
import pytest

from brain.folder import BrainFolder
from bus.address import ANY_FREE_PORT
from bus.connection import Connection
from bus.hub import Hub
from protocols.errors import ToddleError
from tests.wire import on_loop, until
from toddle.live.crew import Crew


@on_loop
async def test_a_hub_that_is_killed_comes_back_on_the_port_that_it_took(caplog):
    before = set(psutil.Process().children())
    with Crew(ANY_FREE_PORT, "toddle", None) as crew:
        await crew.start(["hub"])
        (hub,) = set(psutil.Process().children()) - before
        hub.kill()
        await until(lambda: hub.status() == psutil.STATUS_ZOMBIE)
        with Connection(crew.address, role="watcher", name="test") as connection:
            await crew.watch_over(connection.joined())
    assert "the hub process was killed by signal 9: starting it again" in caplog.text


@on_loop
async def test_a_worker_that_cannot_go_on_is_not_restarted(tmp_path, capfd):
    with Crew("127.0.0.1:0", "toddle", tmp_path) as crew, pytest.raises(ToddleError, match="cannot go on"):
        await crew.start(["hub", "concepts"])
        await crew.watch_over(asyncio.Event().wait())
    assert capfd.readouterr().err.count("concepts: there is no brain") == 1


@on_loop
async def test_a_process_that_keeps_crashing_is_given_up(tmp_path):
    BrainFolder.open_or_create(tmp_path, senses="builtin")
    with Crew("127.0.0.1:0", "toddle", tmp_path) as crew, pytest.raises(ToddleError, match="crashed 5 times"):
        await crew.start(["hub", "no such worker"])
        await crew.watch_over(asyncio.Event().wait())


@on_loop
async def test_a_port_in_use_is_reported(capfd):
    with (
        Hub(ANY_FREE_PORT) as hub,
        Crew(hub.address, "toddle", None) as crew,
        pytest.raises(ToddleError, match="could not start"),
    ):
        await crew.start(["hub"])
    assert "Is another brain running?" in capfd.readouterr().err
