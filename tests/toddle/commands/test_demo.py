import re
import signal

from tests.toddle.live.processes import read_until, started, still_running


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
    assert (len(children), still_running(children), list(tmp_path.iterdir())) == (5, [], [])


def test_ctrl_c_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with started("demo") as demo:
        read_until(demo, "/6")
        children = demo.children()
        demo.send_signal(signal.SIGINT)
        assert "Traceback" not in demo.stdout.read()
        assert demo.wait() == 130
    assert (len(children), still_running(children), list(tmp_path.iterdir())) == (5, [], [])
