import pytest

from bus.address import endpoint
from protocols.errors import ToddleError


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("127.0.0.1:5", "tcp://127.0.0.1:5"),
        ("tcp://127.0.0.2:5", "tcp://127.0.0.2:5"),
        ("localhost:5", "tcp://127.0.0.1:5"),
        ("[::1]:5", "tcp://[::1]:5"),
    ],
)
def test_loopback_is_accepted(address, expected):
    assert endpoint(address) == expected


@pytest.mark.parametrize("address", ["0.0.0.0:5", "*:5", "[::]:5", "192.0.2.1:5", "robot.invalid:5"])
def test_other_hosts_are_refused(address):
    with pytest.raises(ToddleError, match="not a loopback address"):
        endpoint(address)


@pytest.mark.parametrize("address", ["", "127.0.0.1", ":5", "127.0.0.1:x", "127.0.0.1:70000", "ipc:///tmp/x"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(ToddleError, match="HOST:PORT"):
        endpoint(address)
