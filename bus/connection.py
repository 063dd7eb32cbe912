"""A process's typed connection to the hub, for one robot."""

import asyncio
import time
from collections.abc import Callable, Collection, Iterable
from itertools import count
from typing import Self, cast

from bus.commands import Inbox, Outbox
from bus.link import Link, VideoLink
from bus.loop import Every
from bus.meter import Meter
from bus.settings import SETTINGS
from bus.sockets import Tally, new_boot_id
from protocols.base import Message
from protocols.codec import VERSION, Codec, Envelope, ProtocolError
from protocols.control import Hello
from protocols.health import Health
from protocols.robot import Ack, Command, Outcome
from protocols.topics import DEFAULT_ROBOT, TOPIC_OF, TOPICS, Role, Topic

VIDEO_SUFFIX = ".video"
"""A connection that carries video is in the roster twice: by its name, and by its name with this."""


class Connection:
    """Connects in the background, on the running event loop, and again whenever the hub comes back.

    `on_message` gets each checked message of the types in `hears`, but none that this connection sent.
    A robot gives `obey`, which gets each command once; what it returns is the acknowledgement.
    If the hub is locked, the connection finds its key among those that `toddle pair` has stored.
    """

    def __init__(
        self,
        address: str,
        *,
        role: Role,
        name: str,
        robot: str = DEFAULT_ROBOT,
        hears: Iterable[type[Message]] = (),
        on_message: Callable[[Envelope[Message]], None] = lambda envelope: None,
        obey: Callable[[Command], Outcome] | None = None,
    ) -> None:
        self.boot = new_boot_id()
        self.counts = Tally()
        self._role = role
        self._name = name
        self._codec = Codec(robot)
        self._hears = frozenset(hears)
        self._on_message = on_message
        self._obey = obey
        self._changed = asyncio.Event()
        self._sendable = {topic.message: (topic, count()) for topic in TOPICS if role in topic.senders}
        sent = [topic for topic, _ in self._sendable.values()]
        heard = {TOPIC_OF[message] for message in self._hears}
        if obey:
            heard.update(topic for topic in TOPICS if topic.delivery == "command")
        if any(topic.delivery == "command" for topic in sent):
            heard.add(TOPIC_OF[Ack])
        self._special = {topic.message for topic in heard if topic.delivery == "command"} | {Ack}

        def hello(name: str, video: bool) -> Hello:
            names = sorted(topic.name for topic in heard if (topic.delivery == "video") == video)
            return Hello(version=VERSION, role=role, robot=robot, name=name, hears=names)

        hooks = (self._receive, self._changed.set, self.counts)
        self._main = Link(address, hello(name, video=False), *hooks)
        self._links = [self._main]
        if any(topic.delivery == "video" for topic in (*heard, *sent)):
            self._video = VideoLink(address, hello(name + VIDEO_SUFFIX, video=True), *hooks)
            self._links.append(self._video)
        self._outbox = Outbox(self._main.send)
        self._inbox = Inbox()
        self._meters = {topic.message: Meter() for topic in heard}
        self._reported_s = time.perf_counter()
        self._reports = Every(SETTINGS.health_s, self._report)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._reports.cancel()
        self._outbox.close()
        for link in self._links:
            link.close()

    @property
    def is_up(self) -> bool:
        return all(link.is_up for link in self._links)

    @property
    def quiet_s(self) -> float:
        """Since the hub's last roster."""
        return self._main.quiet_s

    @property
    def members(self) -> list[str]:
        """The names of all connections for this robot; none while the link is down."""
        return self._main.members if self.is_up else []

    @property
    def refusal(self) -> str:
        """Why the hub will not have this connection, which keeps trying. Empty if it has not refused."""
        return next((link.refusal for link in self._links if link.refusal), "")

    @property
    def missed(self) -> int:
        """How many of the messages that it hears were lost on the way, or were video that came too fast."""
        return sum(meter.dropped for meter in self._meters.values())

    async def joined(self, members: Collection[str] = ()) -> None:
        """Wait for the hub, and for these others. They will hear all that is sent from then on."""
        while not (self.is_up and set(members) <= set(self.members)):
            if self.refusal:
                raise ProtocolError(self.refusal)
            self._changed.clear()
            await self._changed.wait()

    def publish(self, message: Message) -> bool:
        """Send as the message's topic says, without waiting. False if it had to be dropped."""
        topic, sequence, frame = self._encode(message)
        match topic.delivery:
            case "stream":
                sent = self._main.send(frame)
            case "video":
                sent = self._video.offer(frame)
            case "event":
                self._main.send_when_able(frame)
                return True
            case "command":
                self._outbox.post(sequence, frame)
                return True
        if not sent:
            self.counts["dropped"] += 1
        return sent

    def command(self, command: Command) -> asyncio.Future[Outcome | None]:
        """Like `publish`, with the robot's answer: None if none came."""
        _, sequence, frame = self._encode(command)
        return self._outbox.post(sequence, frame)

    def _encode(self, message: Message) -> tuple[Topic, int, bytes]:
        try:
            topic, counter = self._sendable[type(message)]
        except KeyError:
            raise ProtocolError(f"a {self._role} may not send {type(message).__name__}") from None
        sequence = next(counter)
        return topic, sequence, self._codec.encode(message, self.boot, sequence)

    def _receive(self, frame: bytes) -> None:
        began_s = time.perf_counter()
        try:
            envelope = self._codec.decode(frame)
        except ProtocolError as error:
            self.counts.refuse(f"refused a message: {str(error)[:300]}")
            return
        kind = type(envelope.body)
        if (meter := self._meters.get(kind)) is None:
            self.counts.refuse(f"refused a message: {kind.__name__} was not asked for")
            return
        meter.follow(envelope.sender, envelope.sequence)
        if kind in self._special:
            self._receive_command_or_ack(envelope)
        else:
            self._on_message(envelope)
        meter.add(time.perf_counter() - began_s)

    def _report(self) -> None:
        now_s = time.perf_counter()
        interval_s, self._reported_s = now_s - self._reported_s, now_s
        flows = {TOPIC_OF[kind].name: meter.read(interval_s) for kind, meter in self._meters.items()}
        if self.is_up:
            counts = self.counts
            self.publish(
                Health(name=self._name, flows=flows, refused=counts["refused"], unsent=counts["dropped"])
            )

    def _receive_command_or_ack(self, envelope: Envelope[Message]) -> None:
        body = envelope.body
        if isinstance(body, Ack):
            if body.sender == self.boot:
                self._outbox.settle(body.sequence, body.outcome)
            if Ack in self._hears:
                self._on_message(envelope)
            return

        def take(command: Command) -> Outcome:
            if type(command) in self._hears:
                self._on_message(envelope)
            return self._obey(command) if self._obey else "unable"

        # Those who only watch commands pass them through the inbox too, to be spared the resends.
        ack = self._inbox.take(cast(Envelope[Command], envelope), take)
        if self._obey:
            self.publish(ack)
