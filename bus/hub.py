"""The hub: the one socket that binds. It forwards each frame to those who asked for it and may hear it."""

import errno
import time
from dataclasses import dataclass, field
from itertools import count
from typing import Self

import msgspec
import zmq

from bus.address import endpoint, is_loopback
from bus.gate import Gate
from bus.loop import Every
from bus.meter import Meter
from bus.settings import SETTINGS
from bus.sockets import NOW, NOW_MORE, Reader, Tally, bare_send, log, new_boot_id, open_socket
from protocols.codec import UNDECODABLE, Codec, ProtocolError, check_version, oversize
from protocols.control import HELLO, NEXT, REFUSED, ROSTER, WHO, Hello, Refused, Roster, pack
from protocols.errors import ToddleError
from protocols.health import Health
from protocols.topics import MAX_FRAME_BYTES, MAX_TOPIC_BYTES, TOPIC_NAMED, TOPICS, Topic, prefix_of

HUB = "hub"
"""The hub's name in its `Health`."""

_BIND_HINTS: dict[int, str] = {
    zmq.EADDRINUSE: ". Is another brain running? Another robot's workers can join its hub: see --no-hub",
    errno.ENODEV: ". Give one of this computer's IP addresses, or 0.0.0.0 for all",
}

_SHARED_FROM_BYTES = 8192
"""ZeroMQ gives a frame this long a buffer of its own, so hearers can share it. A shorter one is copied, as
in a queue it would keep the whole buffer that it was read into."""

_Frame = bytes | zmq.Frame


@dataclass(eq=False, slots=True)
class _Route:
    """One topic of one robot."""

    topic: Topic
    hearers: list["_Peer"] = field(default_factory=list)
    meter: Meter = field(default_factory=Meter)


@dataclass(eq=False, slots=True)
class _Peer:
    identity: bytes
    key: str
    hello: Hello
    may_send: dict[bytes, _Route]
    video_in_flight: bool = False
    newest_video: _Frame = b""
    left_s: float | None = None
    """When it was found gone. It is kept a while, as its last messages may not have been read yet."""


class _Party:
    """The connections of one robot."""

    def __init__(self, robot: str) -> None:
        self.peers: list[_Peer] = []
        self.routes = {topic.name: _Route(topic) for topic in TOPICS}
        self.codec = Codec(robot)
        self.reports = count()


class Hub:
    """Forwards from the moment that it is made, on the running event loop, until it is closed.

    A ROUTER socket, unlike XPUB, knows each connection. So the hub can hold each to its role both ways,
    pace video for each, and count what each one misses.

    Beyond loopback it is always locked: it encrypts, and admits only the keys of `bus.keys`.
    """

    def __init__(self, address: str, *, locked: bool = False) -> None:
        where = endpoint(address)
        self.locked = locked or not is_loopback(address)
        self.counts = Tally()
        self._socket = socket = open_socket(zmq.ROUTER, where)
        socket.router_mandatory = socket.router_handover = 1
        socket.maxmsgsize = MAX_FRAME_BYTES
        self._gate: Gate | None = None
        try:
            self._gate = Gate(socket, address, self.counts) if self.locked else None
            _bind(socket, address)
        except ToddleError:
            self._release()
            raise
        self.address = socket.getsockopt_string(zmq.LAST_ENDPOINT).removeprefix("tcp://")
        self._boot = new_boot_id()
        self._beats = count()
        self._peers: dict[bytes, _Peer] = {}
        self._parties: dict[str, _Party] = {}
        self._reported_s = time.perf_counter()
        self._receive_part, self._send_part = socket.recv, bare_send(socket)
        self._reader = Reader(socket, self._read_one)
        self._timers = Every(SETTINGS.beat_s, self._beat), Every(SETTINGS.health_s, self._report)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for timer in self._timers:
            timer.cancel()
        self._reader.close()
        self._release()

    def _release(self) -> None:
        self._socket.close()
        if self._gate:
            self._gate.close()
        self._socket.context.destroy()

    def _read_one(self) -> None:
        identity = self._receive_part(NOW)
        part = self._receive_part(NOW, copy=False)
        if part.more:
            while part.more:
                part = self._receive_part(NOW, copy=False)
            self._refuse(identity, "a message must be a single frame")
            return
        began_s = time.perf_counter()
        size = len(part)
        frame: _Frame
        if size < _SHARED_FROM_BYTES:
            frame = head = part.bytes
        else:
            frame, head = part, bytes(memoryview(part)[:MAX_TOPIC_BYTES])  # type: ignore[arg-type]
        prefix = prefix_of(head)
        sender = self._peers.get(identity)
        if sender is None or (route := sender.may_send.get(prefix)) is None:
            if prefix == HELLO:
                self._greet(identity, str(part.get("User-Id")) if self._gate else "", part.bytes)
            else:
                self._control(identity, sender, prefix, head)
            return
        topic = route.topic
        is_video = topic.delivery == "video"
        if size > topic.max_bytes:
            self._refuse(identity, str(oversize(topic, size)))
        else:
            for peer in route.hearers:
                if peer is sender:
                    continue
                if is_video:
                    missed = not self._offer_video(peer, frame)
                else:
                    missed = not self._send(peer.identity, frame) and peer.left_s is None
                if missed:
                    self.counts["dropped"] += 1
                    route.meter.dropped += 1
        if is_video:
            self._send(identity, NEXT)
        route.meter.add(time.perf_counter() - began_s)

    def _offer_video(self, peer: _Peer, frame: _Frame) -> bool:
        """False if the frame takes the place of one that the peer has missed."""
        if peer.video_in_flight:
            missed, peer.newest_video = peer.newest_video, frame
            return not missed
        peer.newest_video = b""
        peer.video_in_flight = self._send(peer.identity, frame)
        return True

    def _send(self, identity: bytes, frame: _Frame) -> bool:
        try:
            self._send_part(identity, NOW_MORE)
        except zmq.ZMQError as error:
            if error.errno not in (zmq.EAGAIN, zmq.EHOSTUNREACH):
                raise
            if error.errno == zmq.EHOSTUNREACH and (peer := self._peers.get(identity)):
                peer.left_s = peer.left_s or time.monotonic()
            return False
        self._send_part(frame, NOW)
        return True

    def _control(self, identity: bytes, sender: _Peer | None, prefix: bytes, frame: bytes) -> None:
        if sender is None or not frame:
            # An empty frame opens each TCP connection. What was in flight on the last one is lost.
            self._forget(identity)
            self._send(identity, WHO)
        elif prefix == NEXT:
            sender.video_in_flight = False
            if sender.newest_video:
                self._offer_video(sender, sender.newest_video)
        else:
            hello = sender.hello
            self._refuse(identity, f"a {hello.role} of {hello.robot} may not send {prefix!r}")

    def _greet(self, identity: bytes, key: str, frame: bytes) -> None:
        self._forget(identity)
        try:
            hello = read_hello(frame)
            if len(self._peers) >= SETTINGS.max_peers:
                raise ProtocolError(f"the hub is full, at {SETTINGS.max_peers} connections")
            if self._gate:
                self._gate.check(key, identity, hello)
            self._check_for_twin(hello)
        except ProtocolError as error:
            self._refuse(identity, str(error))
            return
        party = self._parties.get(hello.robot) or self._parties.setdefault(hello.robot, _Party(hello.robot))
        routes = [route for route in party.routes.values() if hello.role in route.topic.senders]
        peer = _Peer(identity, key, hello, {route.topic.prefix(hello.robot): route for route in routes})
        self._peers[identity] = peer
        party.peers.append(peer)
        for name in set(hello.hears):
            party.routes[name].hearers.append(peer)
        self._send_roster(party)

    def _check_for_twin(self, hello: Hello) -> None:
        """Two brains for one robot would take each other's revisions."""
        party = self._parties.get(hello.robot)
        if party and hello.role in ("worker", "associator"):
            self._send_roster(party)  # Which finds one that has just died.
            for other in party.peers:
                if other.left_s is None and (other.hello.role, other.hello.name) == (hello.role, hello.name):
                    raise ProtocolError(f"{hello.robot} already has a worker called {hello.name!r}")

    def _forget(self, identity: bytes) -> None:
        if peer := self._peers.pop(identity, None):
            party = self._parties[peer.hello.robot]
            party.peers.remove(peer)
            for name in set(peer.hello.hears):
                party.routes[name].hearers.remove(peer)
            if not party.peers:
                del self._parties[peer.hello.robot]

    def _beat(self) -> None:
        admitted = self._gate.admitted() if self._gate else {""}
        for peer in list(self._peers.values()):
            if peer.key not in admitted:
                log.warning("cut off %r of %s, whose key is revoked", peer.hello.name, peer.hello.robot)
                self._forget(peer.identity)
                self._send(peer.identity, WHO)  # Its next hello gets the reason.
            elif peer.left_s is not None and time.monotonic() - peer.left_s > SETTINGS.silence_s:
                self._forget(peer.identity)
        workers_due = next(self._beats) % SETTINGS.beats_per_worker_roster == 0
        for party in self._parties.values():
            self._send_roster(party, to_workers=workers_due)
        self._reader.look_soon()

    def _send_roster(self, party: _Party, *, to_workers: bool = True) -> None:
        present = [peer for peer in party.peers if peer.left_s is None]
        frame = pack(ROSTER, Roster(members=[peer.hello.name for peer in present]))
        for peer in present:
            if to_workers or peer.hello.role not in ("worker", "associator"):
                self._send(peer.identity, frame)

    def _report(self) -> None:
        now_s = time.perf_counter()
        interval_s, self._reported_s = now_s - self._reported_s, now_s
        for party in self._parties.values():
            meters = {name: route.meter for name, route in party.routes.items()}
            flows = {
                name: meter.read(interval_s) for name, meter in meters.items() if meter.count or meter.dropped
            }
            health = Health(name=HUB, flows=flows, refused=self.counts["refused"])
            frame = party.codec.encode(health, self._boot, next(party.reports))
            for peer in party.routes["health"].hearers:
                self._send(peer.identity, frame)
        self._reader.look_soon()

    def _refuse(self, identity: bytes, why: str) -> None:
        self.counts.refuse(f"the hub refused a client: {why}")
        self._send(identity, pack(REFUSED, Refused(why=why)))


def _bind(socket: zmq.Socket[bytes], address: str) -> None:
    try:
        socket.bind(endpoint(address))
    except zmq.ZMQError as error:
        number = error.errno or 0
        hint = _BIND_HINTS.get(number, "")
        raise ToddleError(f"cannot listen on {address}: {zmq.strerror(number)}{hint}") from None


class _Versioned(msgspec.Struct):
    version: int


def read_hello(frame: bytes) -> Hello:
    """The checked contents of a hello frame, or a `ProtocolError`."""
    packed = memoryview(frame)[len(HELLO) :]
    try:
        check_version(msgspec.msgpack.decode(packed, type=_Versioned).version)
        hello = msgspec.msgpack.decode(packed, type=Hello)
    except UNDECODABLE as error:
        raise ProtocolError(f"hello: {str(error)[:200]}") from None
    for name in hello.hears:
        if name not in TOPIC_NAMED:
            raise ProtocolError(f"there is no topic {name!r}")
        if hello.role not in TOPIC_NAMED[name].hearers:
            raise ProtocolError(f"a {hello.role} may not hear {name!r}")
    return hello
