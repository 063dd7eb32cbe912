import pytest

from bus.address import endpoint, is_loopback, reachable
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
    assert is_loopback(address)


@pytest.mark.parametrize("address", ["0.0.0.0:5", "[::]:5", "192.0.2.1:5", "127.0.0.1.invalid:5"])
def test_other_hosts_are_not_taken_for_loopback(address):
    assert endpoint(address) == f"tcp://{address}"
    assert not is_loopback(address)


def test_a_hub_on_every_interface_is_reached_through_loopback():
    assert [reachable(a) for a in ("0.0.0.0:5", "[::]:5", "hub:5")] == ["127.0.0.1:5", "[::1]:5", "hub:5"]


@pytest.mark.parametrize(
    "address", ["", "*:5", "a;b:5", "127.0.0.1", ":5", "127.0.0.1:x", "127.0.0.1:70000", "ipc:///tmp/x"]
)
def test_a_malformed_address_is_refused(address):
    with pytest.raises(ToddleError, match="HOST:PORT"):
        endpoint(address)
