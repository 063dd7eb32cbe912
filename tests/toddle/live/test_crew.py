import asyncio

import psutil
import pytest

from bus.address import ANY_FREE_PORT
from bus.connection import Connection
from bus.hub import Hub
from protocols.errors import ToddleError
from tests.wire import on_loop
from toddle.live.crew import Crew


@on_loop
async def test_the_hub_takes_a_free_port_and_its_death_is_noticed():
    before = set(psutil.Process().children())
    with Crew(ANY_FREE_PORT, "toddle", None) as crew:
        await crew.start(["hub"])
        with Connection(crew.address, role="watcher", name="test") as connection:
            await crew.watch_over(connection.joined())
        (hub,) = set(psutil.Process().children()) - before
        hub.kill()
        with pytest.raises(ToddleError, match="the hub process was killed by signal 9"):
            await crew.watch_over(asyncio.sleep(20))


@on_loop
async def test_a_port_in_use_is_reported(capfd):
    with (
        Hub(ANY_FREE_PORT) as hub,
        Crew(hub.address, "toddle", None) as crew,
        pytest.raises(ToddleError, match="could not start"),
    ):
        await crew.start(["hub"])
    assert "Is another brain running?" in capfd.readouterr().err
