import pytest

from bus.keys import Keyring


@pytest.fixture
def computer(tmp_path, monkeypatch):
    """Moves to the named computer's keys, and returns them."""

    def move_to(name):
        monkeypatch.setenv("TODDLE_KEYS", str(tmp_path / name))
        return Keyring()

    return move_to
