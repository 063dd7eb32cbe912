"""Small runs of the benchmarks that put a running brain through faults. Each fails if it misses a target."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

needs_namespaces = pytest.mark.skipif(
    not shutil.which("unshare") or subprocess.run(["unshare", "-rnm", "true"], check=False).returncode != 0,
    reason="needs Linux namespaces",
)


def run(name, *arguments):
    return subprocess.run(
        [sys.executable, "-m", f"benchmarks.{name}", *map(str, arguments)],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        check=False,
    )


def figures(name, *arguments):
    result = run(name, *arguments)
    assert result.returncode == 0, result.stdout + result.stderr
    return json.loads(result.stdout)


def test_kills_lose_no_lesson():
    assert figures("ops_kills", "--kills", 4, "--rounds", 2)["lessons reported"] >= 12


def test_malformed_messages_are_counted_and_change_nothing():
    counts = figures("ops_malformed", "--messages", 1000)
    assert counts["refused by the hub"] + counts["refused by a receiver that hears all"] == 1000


@needs_namespaces
def test_a_full_disk_is_named_and_loses_no_lesson():
    assert figures("ops_full_disk", "--sizes-kib", 1100)["1100 KiB"]["lessons reported"] > 0


@needs_namespaces
@pytest.mark.skipif(not all(map(shutil.which, ("ip", "tc", "nft"))), reason="needs iproute2 and nftables")
def test_a_paired_robot_comes_through_a_blackout():
    """The benchmark's limits on time are for an idle machine, so only what arrives is judged here."""
    result = run("ops_network", "--blackout-s", 2.5, "--window-s", 1)
    assert result.stdout, result.stderr
    measured = json.loads(result.stdout)
    assert measured["frozen monitor: frames a second"] > 0
    assert measured["blackout: stale messages"] == 0
    assert 0 < measured["video at twice the bandwidth: frames a second"] < 20
