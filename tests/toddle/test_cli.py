import subprocess
import sys

from toddle.cli import COMMANDS


def test_the_help_lists_every_command_and_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "toddle", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"asyncio", "av", "cv2", "numba", "numpy", "rich", "scipy", "zmq"}
    assert all(f"\n  {name} " in result.stdout for name in COMMANDS)
