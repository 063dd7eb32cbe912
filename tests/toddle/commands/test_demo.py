import re
import signal
from urllib.request import urlopen

from brain.workers.registry import WORKER_NAMES
from tests.toddle.live.processes import read_until, started, still_running
from tests.toddle.monitor.stage import wait_until


def test_the_demo_learns_speaks_and_cleans_up(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with started("demo") as demo:
        read_until(demo, "This is a simulation")
        read_until(demo, "Lessons")
        children = demo.children()
        output = demo.stdout.read()
        assert demo.wait() == 0, output
    assert int(re.search(r"Score: (\d+)%", output)[1]) >= 90
    assert len(re.findall(r'Shown the (\w+), the robot says "\1"\.', output)) >= 2
    assert (len(children), still_running(children), list(tmp_path.iterdir())) == (
        1 + len(WORKER_NAMES),
        [],
        [],
    )


def test_ctrl_c_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with started("demo") as demo:
        read_until(demo, "/6")
        children = demo.children()
        demo.send_signal(signal.SIGINT)
        assert "Traceback" not in demo.stdout.read()
        assert demo.wait() == 130
    assert (len(children), still_running(children), list(tmp_path.iterdir())) == (
        1 + len(WORKER_NAMES),
        [],
        [],
    )


def test_with_stay_the_room_goes_on_in_real_time():
    with started("demo", "--stay") as demo:
        url = read_until(demo, "The room stays open").split()[-1]
        children = demo.children()

        def scrape():
            with urlopen(url.replace("/?", "/metrics?")) as response:
                return response.read().decode()

        def actions_done():
            return re.findall(r'toddle_actions_total\{outcome="done".* (\S+)', scrape())

        before = actions_done()
        wait_until(lambda: actions_done() != before, timeout_s=90)  # It has named a toy that was held up.
        demo.send_signal(signal.SIGINT)
        assert "Traceback" not in demo.stdout.read()
    assert still_running(children) == []
