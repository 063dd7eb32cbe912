"""A client's socket, remade with each of this computer's keys until one opens the hub."""

import asyncio
import secrets
import time
from collections.abc import Callable

import zmq
from zmq.utils.monitor import parse_monitor_message

from bus.address import endpoint, is_loopback, reachable
from bus.keys import Keyring, Ticket, public_key
from bus.settings import SETTINGS
from bus.sockets import NOW, Reader, bare_send, milliseconds, open_socket
from protocols.control import Hello

_UNKNOWN_KEY = int(zmq.EVENT_HANDSHAKE_FAILED_AUTH)
_OTHER_MECHANISM = int(zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL)
_HUNG_UP = int(zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL)

_PAIR = "On the hub's computer, run `toddle pair add`"
# The most telling first.
_CAUSES = (
    _REVOKED := f"it does not know this computer's key, which may have been revoked. {_PAIR}",
    _OTHER_HUB := f"it is not a hub with which this computer was paired. {_PAIR}",
    _NO_KEY := f"it needs a key, and this computer has none. {_PAIR}",
)


class Dialler:
    """Only loopback is ever tried without a key. `on_refusal` gets the cause, once failures have lasted."""

    def __init__(
        self, address: str, hello: Hello, on_frame: Callable[[bytes], None], on_refusal: Callable[[str], None]
    ) -> None:
        self._address = reachable(address)
        self._hello = hello
        self._on_frame = on_frame
        self._on_refusal = on_refusal
        self._socket: zmq.Socket[bytes] | None = None
        self._redial: asyncio.TimerHandle | None = None
        self._untried: list[Ticket] | None = None
        self._keyed = False
        self._causes: set[str] = set()
        self._first_failure_s = self._last_failure_s = -float("inf")
        self._begin()

    def write(self, frame: bytes) -> bool:
        if self._socket is None:
            return False
        self._reader.look_soon()
        try:
            self._send(frame, NOW)
        except zmq.Again:
            return False
        return True

    def hang_up(self) -> None:
        """Drop the connection, and start over in a while with the keys that there are by then."""
        self.close(linger_ms=0)
        self._redial = asyncio.get_running_loop().call_later(SETTINGS.redial_s, self._begin)

    def close(self, linger_ms: int | None = None) -> None:
        if self._redial:
            self._redial.cancel()
        if socket := self._socket:
            self._socket = None
            self._reader.close()
            self._event_reader.close()
            socket.disable_monitor()  # First, or closing its socket blocks the context.
            socket.context.destroy(linger_ms)

    def _begin(self) -> None:
        self._untried = None
        if is_loopback(self._address):
            self._dial(None)
        else:
            self._try_next_key(_NO_KEY)

    def _try_next_key(self, cause: str) -> None:
        now_s = time.monotonic()
        if now_s - self._last_failure_s > SETTINGS.silence_s:
            self._first_failure_s, self._causes = now_s, set()
        self._last_failure_s = now_s
        self._causes.add(cause)
        if self._untried is None:
            self._untried = Keyring().tickets_for(self._address, self._hello)
        if self._untried:
            self._dial(self._untried.pop(0))
            return
        self.hang_up()
        if _REVOKED in self._causes or now_s - self._first_failure_s > SETTINGS.refusal_s:
            self._on_refusal(min(self._causes, key=_CAUSES.index))

    def _dial(self, ticket: Ticket | None) -> None:
        self.close(linger_ms=0)
        where = endpoint(self._address)
        self._socket = socket = open_socket(zmq.DEALER, where)
        # Unguessable, since the hub hands a known identity over to whoever presents it.
        socket.routing_id = secrets.token_hex(12).encode()
        socket.probe_router = 1
        socket.immediate = 1  # queue nothing for a connection that is not there
        socket.reconnect_ivl = milliseconds(SETTINGS.reconnect_s)
        socket.connect_timeout = milliseconds(SETTINGS.connect_timeout_s)
        self._keyed = ticket is not None
        if ticket:
            socket.curve_serverkey = ticket.hub_key.encode()
            socket.curve_secretkey = ticket.secret.encode()
            socket.curve_publickey = public_key(ticket.secret).encode()
        events = socket.get_monitor_socket(_UNKNOWN_KEY | _OTHER_MECHANISM | _HUNG_UP)
        socket.connect(where)
        self._send, receive, on_frame = bare_send(socket), socket.recv, self._on_frame
        self._reader = Reader(socket, lambda: on_frame(receive(NOW)))
        self._event_reader = Reader(events, lambda: self._note_failure(events.recv_multipart(NOW)))

    def _note_failure(self, report: list[bytes]) -> None:
        unknown = parse_monitor_message(report)["event"] == _UNKNOWN_KEY
        self._try_next_key(_REVOKED if unknown else _OTHER_HUB if self._keyed else _NO_KEY)
