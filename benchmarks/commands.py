"""The time and peak memory of each command, on small and large inputs. Linux only. See docs/benchmarks.md."""

import argparse
import json
import os
import random
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.command_line import toddle
from benchmarks.many_things import MOST_THINGS, PHOTO_FORMATS, Things
from benchmarks.ops_common import background, free_address
from benchmarks.stopwatch import HEADING, metered, timed
from benchmarks.trials import concepts_in
from toddle import Client
from toddle.birth import open_brain
from toddle.inprocess import running
from toddle.lessons import Lessons
from toddle.reproduce import EXPERIMENTS

FEW = 5
LESSON_TARGET_MS = 50
_TIMED_LESSONS = 200
_PATIENCE_S = 300
_EXPERIMENT_DATA = ("horse", "receptionist")


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.unseen = Things(options.data, seed=1)

    def new(self, name: str) -> Path:
        return Path(mkdtemp(dir=self.scratch), name)

    def teach(self, label: str, lessons: Path, brain: Path | None = None) -> Path:
        brain = brain or self.new("brain")
        output = timed(f"teach {label}", "teach", lessons, "--brain", brain, "--senses", "builtin")
        print(f"  concepts: {concepts_in(output):,}")
        return brain

    def taught(self, things: int, each: int, brain: Path | None = None) -> Path:
        lessons = Things(self.options.data, seed=0).write_lessons(self.new("lessons"), range(things), each)
        return self.teach(f"{things * each:,} lessons of {things} things", lessons, brain)

    @cached_property
    def small(self) -> Path:
        return self.taught(FEW, 2)

    @cached_property
    def large(self) -> Path:
        kept = self.options.large_brain
        return kept if kept and kept.exists() else self.taught(self.options.things, self.options.each, kept)

    def brains(self) -> Iterator[tuple[str, Path, int]]:
        """A copy of each, and how many things it was taught."""
        for name, things in (("small", FEW), ("large", self.options.things)):
            yield f"{name} brain", shutil.copytree(getattr(self, name), self.new("brain")), things

    @contextmanager
    def live(self, brain: Path) -> Iterator[str]:
        """Gives the address of the running brain's hub."""
        hub = free_address()
        arguments = ("--brain", brain, "--hub", hub, "--senses", "builtin")
        with background(log := self.new("log"), "brain", *arguments) as process:
            while "Ready" not in log.read_text():
                if process.poll() is not None:
                    raise SystemExit(log.read_text())
                time.sleep(0.1)
            yield hub


def asking(bench: Bench) -> None:
    for name, brain, things in bench.brains():
        exam = bench.unseen.write_lessons(bench.new("exam"), range(things), 1)
        timed(f"ask a word, {name}", "ask", exam / "000/0.wav", "--brain", brain)
        timed(f"ask a picture, {name}", "ask", exam / "000/0.jpg", "--brain", brain)
        output = timed(f"exam {things} words and pictures, {name}", "exam", exam, "--brain", brain, "--json")
        print(f"  picking out of {things}: {json.loads(output)['picking']:.2f}")


def files(bench: Bench) -> None:
    brain, folder = bench.small, bench.unseen.write_lessons(bench.new("files"), [0], 1) / "000"
    bench.unseen.write_photos(folder)
    timed("ask a thumbnail", "ask", folder / "thumbnail.jpg", "--brain", brain)
    for suffix in PHOTO_FORMATS:
        photo = folder / f"photo.{suffix}"
        label = f"12-megapixel {suffix.upper()}"
        timed(f"ask a {label} of {photo.stat().st_size / 1e6:.1f} MB", "ask", photo, "--brain", brain)
        (lessons := bench.new("lessons")).mkdir()
        shutil.copy(folder / "0.wav", lessons)
        for number in range(10):
            (lessons / f"{number}.{suffix}").symlink_to(photo)
        bench.teach(f"ten {label}s", lessons)
    for minutes in (1, bench.options.minutes):
        (lessons := bench.new("lessons")).mkdir()
        shutil.copy(folder / "0.jpg", lessons)
        bench.unseen.write_recording(recording := lessons / "long.wav", minutes)
        timed(f"ask {minutes} min of 48 kHz stereo", "ask", recording, "--brain", brain)
        bench.teach(f"{minutes} min of 48 kHz stereo", lessons)


def lesson(bench: Bench) -> None:
    """From the first sample of a showing to the last commit: hearing, sight, regrouping and the disk."""
    for name, brain, things in bench.brains():
        shown = random.Random(0).sample(range(things), min(things, _TIMED_LESSONS))
        folder = bench.unseen.write_lessons(bench.new("lessons"), shown, _TIMED_LESSONS // len(shown))
        with Lessons.read(folder) as lessons, running(open_brain(brain), learning=True) as runner:
            clocks: list[tuple[float, float]] = []
            for _ in runner.play(_stamped(lessons.showings(seed=0), clocks)):
                pass
        costs_ms = [1000 * np.subtract(after, before) for before, after in pairwise(clocks[1:])]
        (usual, usual_cpu), (slow, slow_cpu) = np.percentile(costs_ms, [50, 99], axis=0)
        print(
            f"one lesson, {name}: median {usual:.0f} ms, p99 {slow:.0f} ms; "
            f"of CPU, {usual_cpu:.0f} and {slow_cpu:.0f} (target: under {LESSON_TARGET_MS})"
        )


def _stamped(showings: Iterator[object], clocks: list[tuple[float, float]]) -> Iterator[object]:
    for showing in showings:
        clocks.append((time.perf_counter(), time.process_time()))
        yield showing


def concepts(bench: Bench) -> None:
    for name, brain, _ in bench.brains():
        listed = timed(f"concepts list, {name}", "concepts", "list", "--json", "--brain", brain)
        one, other, third, *_ = (json.loads(line)["concept"] for line in listed.splitlines())
        backup = bench.new("backup")
        for arguments in (
            *(("backup", backup), ("name", one, "first"), ("merge", other, one)),
            *(("forget", third), ("restore", backup, "--yes")),
        ):
            timed(f"concepts {arguments[0]}, {name}", "concepts", *arguments, "--brain", brain)
        print(f"  on disk: {sum(path.stat().st_size for path in backup.iterdir()) / 1e6:,.1f} MB")


def monitor(bench: Bench) -> None:
    for name, brain, _ in bench.brains():
        with bench.live(brain) as hub:
            with Client(hub, timeout_s=_PATIENCE_S) as client:
                cards = client.concepts()
            for arguments in (("list",), ("name", cards[0].concept, "first")):
                timed(f"concepts {arguments[0]}, running {name}", "concepts", *arguments, "--brain", brain)
            with metered(
                f"monitor --text, to the list of a {name}", "monitor", "--text", "--hub", hub
            ) as text:
                next(line for line in text.stdout if json.loads(line).get("concepts"))
                text.terminate()
                text.communicate()
            with metered(f"monitor, while its page opens, {name}", "monitor", "--hub", hub) as server:
                listed_s, pictured_s = _open_page(server.stdout.readline().split()[-1], len(cards))
                server.terminate()
                server.communicate()
            print(f"  the page: {len(cards):,} cards in {listed_s:.2f} s, pictures in {pictured_s:.2f} s")


def _open_page(url: str, cards: int) -> tuple[float, float]:
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1360, "height": 860})
        started_s = time.perf_counter()
        page.goto(f"{url}#concepts")
        page.locator("#cards > *").nth(cards - 1).wait_for(state="attached")
        listed_s = time.perf_counter() - started_s
        page.wait_for_function("() => document.querySelector('#cards img')?.naturalWidth")
        return listed_s, time.perf_counter() - started_s


def recording(bench: Bench) -> None:
    """The robot plays its lessons as fast as the brain takes them, which sets the time of `record`."""
    for each in (2, 50):
        lessons = bench.unseen.write_lessons(bench.new("lessons"), range(FEW), each)
        tape, label = bench.new("life.mcap"), f"{FEW * each} lessons"
        with (
            bench.live(bench.new("brain")) as hub,
            metered(f"record {label}", "record", tape, "--hub", hub) as recorder,
        ):
            toddle("onboard", "--lessons", lessons, "--hub", hub, "--speed", "inf")
            recorder.terminate()
            counts = recorder.communicate()[0].strip()
        print(f"  {counts}; {tape.stat().st_size / 1e6:,.1f} MB")
        timed(f"replay {label}", "replay", tape, "--brain", bench.new("brain"), "--senses", "builtin")
        timed(f"replay --foxglove {label}", "replay", tape, "--foxglove", bench.new("view.mcap"))


def setting_up(bench: Bench) -> None:
    ticket = timed("pair add", "pair", "add", "pi", "--hub", free_address()).strip()
    for arguments in (("join", ticket), ("list",), ("revoke", "pi")):
        timed(f"pair {arguments[0]}", "pair", *arguments)
    folder = bench.unseen.write_lessons(bench.new("robot"), [0], 1) / "000"
    (robot := folder / "robot.toml").write_text(
        '[camera]\nkind = "file"\npath = "0.jpg"\n[microphone]\nkind = "file"\npath = "0.wav"\n'
    )
    with bench.live(bench.small) as hub:
        timed("doctor, a robot made of files", "doctor", robot, "--hub", hub)


def reproduce(bench: Bench) -> None:
    for name in EXPERIMENTS:
        data = ("--data", bench.options.data) if name in _EXPERIMENT_DATA else ()
        timed(f"reproduce {name}", "reproduce", name, *data, "--out", bench.scratch)


PARTS = {
    part.__name__: part
    for part in (asking, lesson, concepts, files, monitor, recording, setting_up, reproduce)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--things", type=int, default=MOST_THINGS, help="that the large brain is taught")
    parser.add_argument("--each", type=int, default=20, help="lessons of each")
    parser.add_argument("--large-brain", type=Path, help="keep it here, or use the one that is here")
    parser.add_argument("--minutes", type=int, default=60, help="of the long recording")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    if not (FEW <= options.things <= MOST_THINGS and options.each > 0):
        parser.error(f"--things is from {FEW} to {MOST_THINGS}, and --each at least 1")
    with TemporaryDirectory() as scratch:
        os.environ["TODDLE_KEYS"] = str(Path(scratch, "keys"))
        bench = Bench(options, Path(scratch))
        warm_up = bench.unseen.write_lessons(bench.new("lessons"), range(FEW), 2)  # Compiles the kernels.
        toddle("teach", warm_up, "--brain", bench.new("brain"), "--senses", "builtin")
        print(HEADING)
        for part in options.parts:
            PARTS[part](bench)


if __name__ == "__main__":
    main()
