import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.suites import SUITES, Suite

ROOT = Path(__file__).parents[2]
PROGRAMS_THAT_MEASURE_NOTHING = {"__main__", "monitor_rig"}


def run(*arguments, **environment):
    command = [sys.executable, "-m", "benchmarks", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, env=os.environ | environment)


def source(name):
    return (ROOT / "benchmarks" / f"{name}.py").read_text()


def test_every_benchmark_that_runs_has_a_row():
    names = {path.stem for path in ROOT.glob("benchmarks/*.py")} - PROGRAMS_THAT_MEASURE_NOTHING
    assert sorted(suite.name for suite in SUITES) == sorted(n for n in names if '== "__main__"' in source(n))


@pytest.mark.parametrize("suite", SUITES, ids=lambda suite: suite.name)
def test_data_goes_to_just_those_that_take_it(suite):
    assert suite.data == ('"--data", type=Path' in source(suite.name))


def test_the_list_names_every_benchmark():
    lines = run("--list").stdout.splitlines()
    assert [line.split()[0] for line in lines if line[0] != " "] == [suite.name for suite in SUITES]


def test_a_missing_peer_is_named_and_stops_nothing():
    suite = Suite("hmm_speed", "", peers=("numpy", "no_such_peer"))
    assert suite.absent_peers() == ["no_such_peer (pip install -r benchmarks/requirements.txt)"]
    assert not suite.lacking()


def test_a_missing_tool_is_named_and_is_a_failure():
    result = run("ops_network", PATH="")
    assert result.returncode == 1
    assert "cannot run without nft (apt install nftables)" in result.stdout


def test_a_failure_is_named_and_the_rest_still_run(tmp_path):
    result = run("--data", tmp_path, "throughput", "ops_network", PATH="")
    assert result.returncode == 1
    assert "2 of 2 failed:\n  throughput: exit status 1\n  ops_network" in result.stderr


@pytest.mark.parametrize(
    ("name", "cause"), [("nothing", "no benchmark 'nothing'"), ("naming", "needs --data")]
)
def test_a_bad_call_names_its_cause(name, cause):
    result = run(name)
    assert result.returncode == 2
    assert cause in result.stderr
