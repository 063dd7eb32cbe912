import pytest

from tests.onboard.rigs import SoundServer


@pytest.fixture
def sound_server(monkeypatch):
    if why := SoundServer.lacking():
        pytest.skip(why)
    with SoundServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server
