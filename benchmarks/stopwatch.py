"""Runs a `toddle` command, and prints its time and peak memory as a row of a table."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import NamedTemporaryFile, TemporaryFile

from benchmarks.command_line import TODDLE

HEADING = f"{'':58}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}"

# A process inherits the peak memory of its parent, so a small one stands in between.
_METER = """
import resource, signal, subprocess, sys, time
started_s = time.perf_counter()
command = subprocess.Popen(sys.argv[2:])
signal.signal(signal.SIGTERM, lambda *_: command.send_signal(signal.SIGINT))
command.wait()
wall_s, used = time.perf_counter() - started_s, resource.getrusage(resource.RUSAGE_CHILDREN)
with open(sys.argv[1], "w") as file:
    print(wall_s, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, file=file)
sys.exit(command.returncode)
"""


@contextmanager
def metered(label: str, *arguments: object) -> Iterator[subprocess.Popen[str]]:
    """The block must read the command's output to its end. `terminate` gives the command a Ctrl-C."""
    with NamedTemporaryFile("r") as figures, TemporaryFile("w+") as errors:
        command = [sys.executable, "-S", "-c", _METER, figures.name, *TODDLE, *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as process:
            try:
                yield process
            except BaseException:
                process.terminate()
                raise
        if process.returncode:
            errors.seek(0)
            raise SystemExit(f"{label} failed:\n{errors.read()}")
        wall_s, cpu_s, peak_mb = map(float, figures.read().split())
    print(f"{label:58}{wall_s:8.2f}{cpu_s:8.2f}{peak_mb:9.0f}", flush=True)


def timed(label: str, *arguments: object) -> str:
    """Returns what the command printed."""
    with metered(label, *arguments) as process:
        return process.communicate()[0]
