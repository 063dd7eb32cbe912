"""What the benchmarks of a running brain share."""

import argparse
import asyncio
import json
import os
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.command_line import TODDLE

_INSIDE = "TODDLE_BENCHMARK_NAMESPACE"


def parser_for(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)


def report(figures: dict[str, Any], targets: dict[str, bool]) -> None:
    """Prints the figures as JSON, and fails if a target is missed."""
    print(json.dumps(figures, indent=1))
    if missed := [target for target, met in targets.items() if not met]:
        raise SystemExit("Missed: " + "; ".join(missed))


def enter_namespace(kind: str) -> None:
    """Start this program again in a "--net" or "--mount" namespace, so that it touches nothing outside."""
    if os.environ.get(_INSIDE) != kind:
        os.execvpe(
            "unshare", ["unshare", "--map-root-user", kind, *sys.orig_argv], os.environ | {_INSIDE: kind}
        )


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def background(
    log: Path, *arguments: object, command: Sequence[str] = TODDLE
) -> Iterator[subprocess.Popen[bytes]]:
    with (
        log.open("ab") as file,
        subprocess.Popen([*command, *map(str, arguments)], stdout=file, stderr=file) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()


async def until(condition: Callable[[], object], patience_s: float = 120.0) -> None:
    deadline_s = time.monotonic() + patience_s
    while not condition():
        if time.monotonic() > deadline_s:
            raise TimeoutError
        await asyncio.sleep(0.002)


def records(brain: Path) -> dict[tuple[str, str, int], bytes]:
    """All that a brain's stores hold, by worker, kind and number. Read without Toddle, and checked."""
    found = {}
    for store in brain.glob("*.sqlite"):
        with closing(sqlite3.connect(store)) as database:
            if database.execute("PRAGMA integrity_check").fetchall() != [("ok",)]:
                raise SystemExit(f"{store} is damaged")
            found |= {
                (store.stem, kind, id_): body for kind, id_, body in database.execute("SELECT * FROM records")
            }
    return found
