"""Asks a brain about its concepts and edits them, whether it is running or at rest."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from brain.folder import BrainFolder
from bus import loop
from bus.connection import Connection
from protocols.base import Message
from protocols.care import Catalogue, Change, Edit, Edited, Peek
from protocols.codec import Envelope
from protocols.errors import ToddleError
from protocols.runner import Tick
from toddle.live.whereabouts import Whereabouts

Answer = TypeVar("Answer", bound=Message)
Brain = Path | Whereabouts
"""The folder of a brain at rest, or the hub of one that is running."""

_RESEND_S = 0.5
_PATIENCE_S = 15.0  # Long enough for a worker that has died to start again.
_CATCH_UP_TICKS = 1000  # Each pair brings followers up to date by a batch of revisions that a crash left.


def catalogue(brain: Brain) -> Catalogue:
    if isinstance(brain, Whereabouts):
        return loop.run(_ask(brain, Peek(), Catalogue, lambda _: True))
    from brain.workers.registry import start_worker

    with closing(start_worker("concepts", BrainFolder.open(brain), learning=False)) as concepts:
        return next(answer for answer in concepts.handle(Peek()) if isinstance(answer, Catalogue))


def edit(brain: Brain, change: Change) -> None:
    """Returns once every worker has committed the change."""
    request = Edit(id=secrets.randbits(52), change=change)
    if isinstance(brain, Whereabouts):
        answer = loop.run(_ask(brain, request, Edited, lambda edited: edited.id == request.id))
    else:
        answer = _edit_at_rest(brain, request)
    if not answer.done:
        raise ToddleError(answer.why)


def _edit_at_rest(folder: Path, request: Edit) -> Edited:
    from toddle.birth import open_brain
    from toddle.inprocess import running

    with running(open_brain(folder), learning=True) as runner:
        for message in (request, *(Tick(now_s=2.0 * tick) for tick in range(_CATCH_UP_TICKS))):
            for answer in runner.send(message):
                if isinstance(answer, Edited):
                    return answer
    raise ToddleError("the change is saved, but the workers have not all caught up with it yet")


async def _ask(
    where: Whereabouts, request: Edit | Peek, kind: type[Answer], is_ours: Callable[[Answer], bool]
) -> Answer:
    answered: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()

    def note(envelope: Envelope[Message]) -> None:
        if isinstance(envelope.body, kind) and is_ours(envelope.body) and not answered.done():
            answered.set_result(envelope.body)

    with Connection(
        where.address,
        role="teacher" if isinstance(request, Edit) else "watcher",
        name="care",
        robot=where.robot,
        hears=[kind],
        on_message=note,
    ) as connection:
        why = f"no brain for the robot {where.robot} answers at {where.address}"
        try:
            async with asyncio.timeout(_PATIENCE_S):
                while not answered.done():
                    await connection.joined(["concepts"])
                    connection.publish(request)
                    if isinstance(request, Edit):
                        why = "the change is unconfirmed, but may be finished once every worker runs"
                    await asyncio.wait([answered], timeout=_RESEND_S)
        except TimeoutError:
            raise ToddleError(why) from None
    return answered.result()
