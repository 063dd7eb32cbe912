"""Fills the disk under a running brain, at several points of its lessons. Needs Linux, for a small tmpfs."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.command_line import toddle
from benchmarks.ops_common import background, enter_namespace, free_address, parser_for, records, report
from toddle.room import teacher


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--sizes-kib", type=int, nargs="+", default=[100, 700, 1100, 1900, 3000])
    sizes_kib = parser.parse_args().sizes_kib
    enter_namespace("--mount")
    figures, targets = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        lessons = teacher.write_lessons(Path(scratch, "lessons"), rounds=10)
        more = teacher.write_lessons(Path(scratch, "more"), seed=1, rounds=1)
        disk = Path(scratch, "disk")
        disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", disk], check=True)
        try:
            for size_kib in sizes_kib:
                brain, address = disk / "brain", free_address()
                said, rows = Path(scratch, f"{size_kib}.log"), Path(scratch, f"{size_kib}.jsonl")
                subprocess.run(["mount", "-o", f"remount,size={size_kib}k", disk], check=True)
                with (
                    background(
                        said,
                        "brain",
                        "--brain",
                        brain,
                        "--senses",
                        "builtin",
                        "--hub",
                        address,
                        "--log",
                        rows,
                    ) as host,
                    background(
                        Path(scratch, "robot.log"),
                        "onboard",
                        "--lessons",
                        lessons,
                        "--speed",
                        "inf",
                        "--hub",
                        address,
                    ),
                ):
                    status = host.wait(120)
                subprocess.run(["mount", "-o", "remount,size=100m", disk], check=True)
                reported = [
                    row["episode"] for row in map(json.loads, rows.read_text().splitlines()) if row["learned"]
                ]
                carried_on = "6 learned, 0 not" in toddle("teach", more, "--brain", brain)
                kept, text = records(brain), said.read_text()
                lost = sum(("concepts", "episode", episode) not in kept for episode in reported)
                figures[f"{size_kib} KiB"] = {"lessons reported": len(reported), "lost": lost}
                clear = status == 1 and "the disk is full" in text and "Traceback" not in text
                targets[f"a clear error at {size_kib} KiB:\n{text[-2000:]}"] = clear
                targets[f"an intact brain at {size_kib} KiB"] = carried_on and not lost
                shutil.rmtree(brain)
        finally:
            subprocess.run(["umount", "--lazy", disk], check=True)
    report(figures, targets)


if __name__ == "__main__":
    main()
