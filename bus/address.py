"""Where the hub is."""

import re
from ipaddress import ip_address
from urllib.parse import urlsplit

from protocols.errors import ToddleError

DEFAULT_PORT = 7471
DEFAULT_ADDRESS = f"127.0.0.1:{DEFAULT_PORT}"
ANY_FREE_PORT = "127.0.0.1:0"

_HOST = re.compile(r"[a-z0-9_.:-]+(%\w+)?")
_LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def endpoint(address: str) -> str:
    """The ZeroMQ endpoint for `HOST:PORT`."""
    return "tcp://" + _join(*_split(address))


def is_loopback(address: str) -> bool:
    """Whether only this computer can be at the other end. Of names, only `localhost` is trusted."""
    try:
        return ip_address(_split(address)[0]).is_loopback
    except ValueError:
        return False


def reachable(address: str) -> str:
    """Where this computer finds a hub that listens at `address`, which may stand for every interface."""
    host, port = _split(address)
    return _join(_LOOPBACK_OF.get(host, host), port)


def _split(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit("//" + address.removeprefix("tcp://"))
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if host is None or port is None or not _HOST.fullmatch(host):
        raise ToddleError(f"{address!r} is not a hub address: write HOST:PORT, as in {DEFAULT_ADDRESS}")
    return "127.0.0.1" if host == "localhost" else host, port


def _join(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
