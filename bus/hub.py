"""The hub: the one socket that binds. It forwards each frame to those who asked for it and may hear it."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import msgspec
import zmq

from bus.address import endpoint
from bus.loop import Every
from bus.settings import SETTINGS
from bus.sockets import NOW, NOW_MORE, Reader, Tally, open_socket
from protocols.codec import UNDECODABLE, ProtocolError, check_version, oversize
from protocols.control import HELLO, NEXT, REFUSED, ROSTER, WHO, Hello, Refused, Roster, pack
from protocols.errors import ToddleError
from protocols.topics import MAX_FRAME_BYTES, TOPIC_NAMED, TOPICS, Topic, prefix_of

Admit = Callable[[Hello], None]
"""Decides whether a client may be what its hello claims. Raises `ProtocolError` if not."""


@dataclass(eq=False, slots=True)
class _Peer:
    identity: bytes
    hello: Hello
    may_send: dict[bytes, Topic]
    video_in_flight: bool = False
    newest_video: bytes = b""
    hears: set[bytes] = field(default_factory=set)
    left_s: float | None = None
    """When it was found gone. It is kept a while, as its last messages may not have been read yet."""


class Hub:
    """Forwards from the moment that it is made, on the running event loop, until it is closed.

    A ROUTER socket, unlike XPUB, knows each connection. So the hub can hold each to its role both ways,
    pace video for each, and count what each one misses.
    """

    def __init__(self, address: str, admit: Admit = lambda hello: None) -> None:
        where = endpoint(address)
        self._socket = socket = open_socket(zmq.ROUTER, where)
        socket.router_mandatory = socket.router_handover = 1
        socket.maxmsgsize = MAX_FRAME_BYTES
        try:
            socket.bind(where)
        except zmq.ZMQError as error:
            socket.context.destroy()
            hint = ". Is another brain running?" if error.errno == zmq.EADDRINUSE else ""
            raise ToddleError(f"cannot listen on {address}: {zmq.strerror(error.errno or 0)}{hint}") from None
        self.address = socket.getsockopt_string(zmq.LAST_ENDPOINT).removeprefix("tcp://")
        self.counts = Tally()
        self._admit = admit
        self._peers: dict[bytes, _Peer] = {}
        self._hearers: dict[bytes, list[_Peer]] = {}
        self._reader = Reader(socket, self._read_one)
        self._beat = Every(SETTINGS.beat_s, self._send_rosters)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._beat.cancel()
        self._reader.close()

    def _read_one(self) -> None:
        identity = self._socket.recv(NOW)
        part = self._socket.recv(NOW, copy=False)
        if part.more:
            while part.more:
                part = self._socket.recv(NOW, copy=False)
            self._refuse(identity, "a message must be a single frame")
            return
        frame = part.bytes
        prefix = prefix_of(frame)
        sender = self._peers.get(identity)
        if sender is None or (topic := sender.may_send.get(prefix)) is None:
            self._control(identity, sender, prefix, frame)
            return
        is_video = topic.delivery == "video"
        if len(frame) > topic.max_bytes:
            self._refuse(identity, str(oversize(topic, frame)))
        else:
            forward = self._offer_video if is_video else self._forward
            for peer in self._hearers.get(prefix, ()):
                if peer is not sender:
                    forward(peer, frame)
        if is_video:
            self._send(identity, NEXT)

    def _forward(self, peer: _Peer, frame: bytes) -> None:
        if not self._send(peer.identity, frame):
            self.counts["dropped"] += 1

    def _offer_video(self, peer: _Peer, frame: bytes) -> None:
        if peer.video_in_flight:
            self.counts["dropped"] += bool(peer.newest_video)
            peer.newest_video = frame
        else:
            peer.newest_video = b""
            peer.video_in_flight = self._send(peer.identity, frame)

    def _send(self, identity: bytes, frame: bytes) -> bool:
        try:
            self._socket.send(identity, NOW_MORE)
        except zmq.ZMQError as error:
            if error.errno not in (zmq.EAGAIN, zmq.EHOSTUNREACH):
                raise
            if error.errno == zmq.EHOSTUNREACH and (peer := self._peers.get(identity)):
                peer.left_s = peer.left_s or time.monotonic()
            return False
        self._socket.send(frame, NOW)
        return True

    def _control(self, identity: bytes, sender: _Peer | None, prefix: bytes, frame: bytes) -> None:
        if prefix == HELLO:
            self._greet(identity, frame)
        elif sender is None or not frame:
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

    def _greet(self, identity: bytes, frame: bytes) -> None:
        self._forget(identity)
        try:
            hello = _read_hello(frame)
            if len(self._peers) >= SETTINGS.max_peers:
                raise ProtocolError(f"the hub is full, at {SETTINGS.max_peers} connections")
            self._admit(hello)
        except ProtocolError as error:
            self._refuse(identity, str(error))
            return
        may_send = {topic.prefix(hello.robot): topic for topic in TOPICS if hello.role in topic.senders}
        peer = self._peers[identity] = _Peer(identity, hello, may_send)
        peer.hears = {TOPIC_NAMED[name].prefix(hello.robot) for name in hello.hears}
        for prefix in peer.hears:
            self._hearers.setdefault(prefix, []).append(peer)
        self._send_rosters(hello.robot)

    def _forget(self, identity: bytes) -> None:
        if peer := self._peers.pop(identity, None):
            for prefix in peer.hears:
                if others := [other for other in self._hearers.pop(prefix) if other is not peer]:
                    self._hearers[prefix] = others

    def _send_rosters(self, only_robot: str | None = None) -> None:
        crews = defaultdict(list)
        for peer in list(self._peers.values()):
            if peer.left_s is not None:
                if time.monotonic() - peer.left_s > SETTINGS.silence_s:
                    self._forget(peer.identity)
            elif only_robot in (None, peer.hello.robot):
                crews[peer.hello.robot].append(peer)
        for crew in crews.values():
            frame = pack(ROSTER, Roster(members=[peer.hello.name for peer in crew]))
            for peer in crew:
                self._send(peer.identity, frame)
        self._reader.look_soon()

    def _refuse(self, identity: bytes, why: str) -> None:
        self.counts.refuse(f"the hub refused a client: {why}")
        self._send(identity, pack(REFUSED, Refused(why=why)))


class _Versioned(msgspec.Struct):
    version: int


def _read_hello(frame: bytes) -> Hello:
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
