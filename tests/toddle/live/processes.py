"""Runs the command as a user does, and checks that it leaves nothing behind."""

import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil

TODDLE = [sys.executable, "-m", "toddle"]


def toddle(*arguments):
    return subprocess.run([*TODDLE, *map(str, arguments)], capture_output=True, text=True, check=False)


@contextmanager
def started(*arguments, python=TODDLE):
    """The running command. Its stdout includes its stderr."""
    command = [*python, *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            yield process
        except AssertionError as failure:
            _end(process)
            failure.add_note(f"The command's unread output:\n{process.stdout.read()}")
            raise
        finally:
            _end(process)


def _end(process):
    with suppress(psutil.NoSuchProcess):
        process.terminate()


def read_until(process, text):
    lines = []
    for line in process.stdout:
        if text in line:
            return line
        lines.append(line)
    raise AssertionError(f"it ended without saying {text!r}:\n{''.join(lines)}")


def still_running(processes):
    running = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                running.append(process)
    return running
