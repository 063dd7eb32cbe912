"""Where the hub is."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from protocols.errors import ToddleError

DEFAULT_ADDRESS = "127.0.0.1:7471"
ANY_FREE_PORT = "127.0.0.1:0"


def endpoint(address: str) -> str:
    """The ZeroMQ endpoint for `HOST:PORT`. The bus has no keys, so HOST must be this computer."""
    try:
        parts = urlsplit("//" + address.removeprefix("tcp://"))
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if host is None or port is None:
        raise ToddleError(f"{address!r} is not a hub address: write HOST:PORT, as in {DEFAULT_ADDRESS}")
    try:
        ip = ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        ip = None
    if ip is None or not ip.is_loopback:
        raise ToddleError(
            f"{address} is not a loopback address. The bus is not authenticated, so it stays on this "
            f"computer: use an address such as {DEFAULT_ADDRESS}"
        )
    return f"tcp://[{ip}]:{port}" if ip.version == 6 else f"tcp://{ip}:{port}"
