"""Runs the benchmarks one after another, each beside its peers. All of them take hours.

For a benchmark's own options: python -m benchmarks.NAME --help
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.suites import SUITES, Suite

_CHECKOUT = Path(__file__).parents[1]


def _remarks(suite: Suite) -> list[str]:
    missing = {"cannot run without": suite.lacking(), "will run without the peer": suite.absent_peers()}
    return [f"{verdict} {name}" for verdict, names in missing.items() for name in names]


def _run(suite: Suite, data: Path | None) -> str:
    """Why it failed, if it did."""
    print("\n  ".join([f"\n== {suite.name}: {suite.measures}", *_remarks(suite)]), flush=True)
    if suite.lacking():
        return "something that it needs is missing"
    started_s = time.monotonic()
    status = subprocess.call(suite.command(data), cwd=_CHECKOUT)
    print(f"== {suite.name} took {time.monotonic() - started_s:,.0f} s", flush=True)
    return f"exit status {status}" if status else ""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    parser.add_argument("--data", type=Path, metavar="DIR", help="laid out as docs/benchmarks.md says")
    parser.add_argument(
        "--list", action="store_true", help="list the benchmarks, and what is missing for each"
    )
    options, named = parser.parse_args(), {suite.name: suite for suite in SUITES}
    if unknown := [name for name in options.names if name not in named]:
        parser.error(f"there is no benchmark {unknown[0]!r}: see --list")
    suites = [named[name] for name in options.names or named]
    if options.list:
        for suite in suites:
            print(f"\n{'':18}".join([f"{suite.name:16}{suite.measures}", *_remarks(suite)]))
        return
    if (wanting := [suite.name for suite in suites if suite.data]) and not (
        options.data and options.data.is_dir()
    ):
        parser.error(f"{wanting[0]} needs --data DIR, a folder laid out as docs/benchmarks.md says")
    data = options.data and options.data.resolve()
    failures = [f"{suite.name}: {why}" for suite in suites if (why := _run(suite, data))]
    if failures:
        sys.exit("\n  ".join([f"\n{len(failures)} of {len(suites)} failed:", *failures]))


if __name__ == "__main__":
    main()
