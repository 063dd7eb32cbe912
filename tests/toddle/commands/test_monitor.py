import json
import os
import pty
import signal
import subprocess
from urllib.request import urlopen

import pytest

from bus.connection import Connection
from tests.toddle.live.processes import TODDLE, read_until, started, toddle
from tests.toddle.monitor.stage import Stage
from toddle import Client, messages


@pytest.fixture(scope="module")
def stage():
    with Stage() as stage:
        yield stage


def test_it_prints_an_address_that_works_and_ends_on_ctrl_c(stage):
    with started("monitor", "--hub", stage.address) as monitor:
        url = read_until(monitor, "Monitor: http://127.0.0.1:").split()[1]
        with urlopen(url) as response:
            assert b"Hold to teach" in response.read()
        monitor.send_signal(signal.SIGINT)
        assert (monitor.stdout.read(), monitor.wait()) == ("", 0)


@pytest.mark.parametrize("source", ["file", "environment"])
def test_a_given_token_works_and_is_not_printed(stage, source, tmp_path, monkeypatch):
    token, file = "0123456789abcdef", tmp_path / "token"
    file.write_text(token + "\n")
    monkeypatch.setenv("TODDLE_MONITOR_TOKEN", token if source == "environment" else "")
    with started("monitor", "--hub", stage.address, *["--token-file", file] * (source == "file")) as monitor:
        line = read_until(monitor, "Monitor: ")
        assert token not in line
        with urlopen(line.split()[1].replace("YOUR_TOKEN", token)) as response:
            assert response.status == 200


def test_an_empty_or_missing_token_file_is_refused(stage, tmp_path):
    (tmp_path / "empty").touch()
    for name, cause in (("empty", "at least 16"), ("missing", "No such file")):
        result = toddle("monitor", "--hub", stage.address, "--token-file", tmp_path / name)
        assert (result.returncode, cause in result.stderr) == (1, True)


def test_piped_text_is_json_lines(stage):
    with started("monitor", "--text", "--hub", stage.address) as monitor, Client(stage.address) as client:
        lines = map(json.loads, monitor.stdout)
        state = next(line for line in lines if line["event"] == "state" and line["status"])
        assert (state["status"]["stopped"], "sight" in state["absent_workers"]) == (False, True)
        client.impose("left")
        told = next(line for line in lines if line["event"] == "teacher")
        assert told["signal"] == {"type": "impose", "name": "left", "effector": "body"}


def test_a_terminal_shows_a_name_as_text(stage):
    card = messages.Card(concept=1, name="[bold]\x1b]0;title\x07", met=3, links={})
    catalogue = messages.Catalogue(revision=1, cards=[card])
    worker = stage.loop.call(
        lambda: Connection(
            stage.address,
            role="worker",
            name="concepts",
            hears=[messages.Peek],
            on_message=lambda _: worker.publish(catalogue),
        )
    )
    screen, terminal = pty.openpty()
    command = [*TODDLE, "monitor", "--text", "--hub", stage.address]
    with subprocess.Popen(command, stdout=terminal, env=os.environ | {"TERM": "xterm"}) as monitor:
        os.close(terminal)
        try:
            shown = b""
            while "×3".encode() not in shown:
                shown += os.read(screen, 4096)
        finally:
            monitor.terminate()
            stage.loop.call(worker.close)
    os.close(screen)
    assert b"[bold]?]0;title?" in shown
