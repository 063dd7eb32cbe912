import os
import subprocess

from tests.toddle.live.processes import TODDLE, read_until, started


def on(keys, *arguments, pasted=""):
    environment = os.environ | {"TODDLE_KEYS": str(keys)}
    command = [*TODDLE, *map(str, arguments)]
    return subprocess.run(command, env=environment, input=pasted, capture_output=True, text=True, check=False)


def test_one_string_lets_a_watcher_in_until_it_is_revoked(tmp_path, monkeypatch):
    home, laptop = tmp_path / "home", tmp_path / "laptop"
    monkeypatch.setenv("TODDLE_KEYS", str(home))
    with started("brain", "hub", "--hub", "127.0.0.1:0", "--locked") as hub:
        address = read_until(hub, "Ready").split()[-1]
        string = on(home, "pair", "add", "laptop", "--as", "watcher", "--hub", address).stdout
        assert address in on(laptop, "pair", "join", pasted=string).stdout
        assert on(home, "pair", "list").stdout == "admits  laptop: watcher of toddle\n"
        assert on(laptop, "record", tmp_path / "a.mcap", "--hub", address, "--seconds", 0.1).returncode == 0
        assert "may not join as a teacher" in on(laptop, "concepts", "forget", 1, "--hub", address).stderr
        assert on(home, "pair", "revoke", "laptop").returncode == 0
        assert "revoked" in on(laptop, "record", tmp_path / "b.mcap", "--hub", address).stderr
        assert not (tmp_path / "b.mcap").exists()
        assert "no key is called" in on(home, "pair", "revoke", "laptop").stderr
