"""`toddle.Client`: watch and teach a running robot from a script or a notebook."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping
from typing import Any, Generic, Self, TypeVar, cast, get_args

import msgspec

from bus.address import DEFAULT_ADDRESS
from bus.connection import Connection
from protocols.base import Message
from protocols.care import Card, Catalogue, Change, Peek
from protocols.codec import Envelope
from protocols.errors import ToddleError
from protocols.mind import Percept
from protocols.robot import Frame, Impose, Outcome, Reward, Signal, Status, Stop
from protocols.topics import DEFAULT_ROBOT, TOPIC_OF, Role
from toddle.monitor.background import BackgroundLoop
from toddle.monitor.remote import Remote, RobotClock, pester

Heard = TypeVar("Heard", bound=Message)
Result = TypeVar("Result")

_UNREAD_MESSAGES = 1000
_POLL_S = 0.005


class Subscription(Generic[Heard]):
    """Messages in order of arrival. Of those unread it keeps the last 1,000, and only the newest `Frame`."""

    def __init__(self) -> None:
        self.dropped = 0
        """How many messages were let go unread."""
        self._unread: deque[Message] = deque()
        self._frame: Frame | None = None
        self._change = threading.Condition()
        self._ended = False

    def __iter__(self) -> Iterator[Heard]:
        """Until the client is closed."""
        while (message := self.get()) is not None:
            yield message

    def get(self, timeout_s: float | None = None) -> Heard | None:
        """The next message. None if there is none in time, or the client is closed."""
        with self._change:
            self._change.wait_for(lambda: self._unread or self._ended, timeout_s)
            return cast(Heard, self._take_oldest()) if self._unread else None

    def _take_oldest(self) -> Message:
        if (message := self._unread.popleft()) is self._frame:
            self._frame = None
        return message

    def _put(self, envelope: Envelope[Message]) -> None:
        with self._change:
            if isinstance(envelope.body, Frame):
                if self._frame:
                    self._unread.remove(self._frame)
                    self.dropped += 1
                self._frame = envelope.body
            self._unread.append(envelope.body)
            if len(self._unread) > _UNREAD_MESSAGES:
                self._take_oldest()
                self.dropped += 1
            self._change.notify()

    def _end(self) -> None:
        with self._change:
            self._ended = True
            self._change.notify_all()


class Client:
    """A blocking connection to one robot and its brain, which outlasts restarts of the hub.

    It raises `ToddleError` if the hub, or the robot where one is needed, is not there within `timeout_s`.

        with Client() as client:
            for thought in client.subscribe(messages.Thought):
                if thought.cause == "heard":
                    client.impose("left")
                    client.reward(1.0)
    """

    def __init__(
        self,
        hub: str = DEFAULT_ADDRESS,
        robot: str = DEFAULT_ROBOT,
        *,
        name: str = "client",
        timeout_s: float = 10.0,
    ) -> None:
        self._hub, self._robot, self._name, self._timeout_s = hub, robot, name, timeout_s
        self._clock = RobotClock()
        self._connections: list[Connection] = []
        self._subscriptions: list[Subscription[Any]] = []
        # Each role has a connection of its own, made on first use, so a key that may only watch still can.
        self._remote: Remote | None = None
        self._senses: dict[str, Connection] = {}
        self._listings: set[asyncio.Future[object]] = set()
        self._loop: BackgroundLoop | None = BackgroundLoop()
        try:
            self._watcher = self._run(lambda: self._open("watcher", name, (Status, Catalogue), self._note))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if loop := self._loop:
            self._loop = None
            for connection in self._connections:
                loop.call(connection.close)
            for subscription in self._subscriptions:
                subscription._end()
            loop.close()

    def subscribe(self, *kinds: type[Heard]) -> Subscription[Heard]:
        """Every message of these types, from `toddle.messages`, that is sent from now on."""
        if not kinds or not all(isinstance(kind, type) and kind in TOPIC_OF for kind in kinds):
            choices = ", ".join(sorted(kind.__name__ for kind in TOPIC_OF))
            raise ToddleError(f"subscribe to one or more of these types from toddle.messages: {choices}")
        subscription: Subscription[Heard] = Subscription()
        self._subscriptions.append(subscription)
        self._run(lambda: self._open("watcher", self._name, kinds, subscription._put))
        return subscription

    def status(self) -> Status:
        """The robot's switches, faults and actions."""
        return self._run(self._status)

    def concepts(self) -> list[Card]:
        async def ask() -> list[Card]:
            answer = asyncio.get_running_loop().create_future()
            self._listings.add(answer)
            if not await pester(lambda: self._watcher.publish(Peek()), answer):
                raise ToddleError("the brain has not answered")
            return cast(Catalogue, answer.result()).cards

        return self._run(ask)

    def impose(self, action: str, effector: str = "body") -> Outcome:
        """Make the robot act. Just after a word this teaches, even if the outcome is "unarmed"."""
        return self.signal(Impose(name=action, effector=effector))

    def reward(self, value: float) -> Outcome:
        """Judge the last action, from -1 to 1."""
        return self.signal(Reward(value=value))

    def signal(self, signal: Signal) -> Outcome:
        """Any of the teacher's signals, such as `messages.Stop(on=True)`. Gives the robot's answer."""
        checked: Signal = _checked(signal, Signal)

        async def send() -> Outcome:
            remote = await self._teacher()
            if checked != Stop(on=True):
                await self._status()
            if outcome := await remote.signal(checked):
                return outcome
            raise ToddleError(f"the robot {self._robot} has not answered")

        return self._run(send)

    def edit(self, change: Change) -> None:
        """`Rename`, `Merge`, `Forget` or `Undo`. Returns once the brain has committed it."""
        checked: Change = _checked(change, Change)

        async def send() -> None:
            await (await self._teacher()).edit(checked)

        self._run(send)

    def sense(self, sense: str, states: Mapping[int, float] | Iterable[float]) -> None:
        """Report a sense of your own: a posterior over its states, which holds until the next.

        Give it by the states' numbers, or in their order from 0.
        """
        if sense in ("hearing", "sight"):
            raise ToddleError(f"{sense} is one of the brain's own senses: choose another name")
        posterior = dict(states.items() if isinstance(states, Mapping) else enumerate(states))

        async def send() -> None:
            await self._status()
            boot, t_s = self._clock.stamp()
            percept = _checked(Percept(boot=boot, t_s=t_s, sense=sense, states=posterior), Percept)
            if sense not in self._senses:
                self._senses[sense] = await self._open("worker", sense, (), self._note)
            self._senses[sense].publish(percept)

        self._run(send)

    def _run(self, work: Callable[[], Coroutine[Any, Any, Result]]) -> Result:
        if not self._loop:
            raise ToddleError("the client is closed")
        return self._loop.run(work())

    async def _open(
        self,
        role: Role,
        name: str,
        hears: tuple[type[Message], ...],
        on_message: Callable[[Envelope[Message]], None],
    ) -> Connection:
        connection = Connection(
            self._hub, role=role, name=name, robot=self._robot, hears=hears, on_message=on_message
        )
        await self._join(connection)
        return connection

    async def _teacher(self) -> Remote:
        if not self._remote:
            remote = Remote(self._hub, self._robot, self._name)
            remote.clock = self._clock  # So that the first signal need not wait for the robot's next status.
            await self._join(remote.connection)
            self._remote = remote
        return self._remote

    async def _join(self, connection: Connection) -> None:
        try:
            await asyncio.wait_for(connection.joined(), self._timeout_s)
        except BaseException as error:
            connection.close()
            if isinstance(error, TimeoutError):
                raise ToddleError(f"no hub answers at {self._hub}: start one with `toddle brain`") from None
            raise
        self._connections.append(connection)

    async def _status(self) -> Status:
        try:
            async with asyncio.timeout(self._timeout_s):
                while not (status := self._clock.status):
                    await asyncio.sleep(_POLL_S)
        except TimeoutError:
            raise ToddleError(f"the robot {self._robot} is not connected to {self._hub}") from None
        return status

    def _note(self, envelope: Envelope[Message]) -> None:
        if isinstance(envelope.body, Status):
            self._clock.note(envelope.body)
        else:
            while self._listings:
                self._listings.pop().set_result(envelope.body)


def _checked(message: object, kind: Any) -> Any:
    """Receivers drop a malformed message in silence, so the sender's mistake is named here."""
    if not isinstance(message, kind):
        names = ", ".join(each.__name__ for each in get_args(kind))
        raise ToddleError(f"{message!r} is not one of these types from toddle.messages: {names}")
    try:
        return msgspec.convert(msgspec.to_builtins(message, enc_hook=lambda number: number.item()), kind)
    except (msgspec.ValidationError, AttributeError) as error:
        raise ToddleError(f"{type(message).__name__}: {error}") from None
