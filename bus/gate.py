"""A locked hub's door: CURVE for everyone, and only keys that have been paired."""

import zmq
from zmq.utils import z85

from bus.keys import Grant, Keyring
from bus.sockets import NOW, Reader, Tally
from protocols.codec import ProtocolError
from protocols.control import Hello

_ZAP_ENDPOINT = "inproc://zeromq.zap.01"
_MIN_IDENTITY_BYTES = 16


class Gate:
    """Make it before the socket binds. It answers ZeroMQ's authentication requests (RFC 27)."""

    def __init__(self, socket: zmq.Socket[bytes], address: str, counts: Tally) -> None:
        self._keyring = Keyring()
        self._owner = self._keyring.admit_owner(address)
        self._counts = counts
        self._grants: dict[str, Grant] = {}
        socket.curve_secretkey = self._keyring.hub_secrets().hub.encode()
        socket.curve_server = 1
        socket.zap_domain = b"toddle"
        # Without a handler CURVE admits any key, so this one is bound first and closed last.
        self._requests: zmq.Socket[bytes] = socket.context.socket(zmq.REP)
        self._requests.linger = 0
        self._requests.bind(_ZAP_ENDPOINT)
        self._reader = Reader(self._requests, self._answer)

    def close(self) -> None:
        self._reader.close()

    def admitted(self) -> dict[str, Grant]:
        """By public key, as the disk has it now."""
        self._grants = self._keyring.members() | self._owner
        return self._grants

    def check(self, key: str, identity: bytes, hello: Hello) -> None:
        """Raises if the holder of this key may not be what its hello claims."""
        if key not in self._grants:
            raise ProtocolError("this key has been revoked")
        if len(identity) < _MIN_IDENTITY_BYTES:
            # ZeroMQ's own ids count upwards, so another member could guess one and take its place.
            raise ProtocolError(
                f"a locked hub needs a routing id of {_MIN_IDENTITY_BYTES} or more random bytes"
            )
        if objection := self._grants[key].objection(hello):
            raise ProtocolError(objection)

    def _answer(self) -> None:
        version, request, _, origin, _, mechanism, *credentials = self._requests.recv_multipart(NOW)
        key = z85.encode(credentials[0]) if mechanism == b"CURVE" else b""
        known = key.decode() in self.admitted()
        if not known:
            self._counts.refuse(f"the hub refused a key from {origin.decode()} that is not paired")
        self._requests.send_multipart([version, request, b"200" if known else b"400", b"", key, b""])
