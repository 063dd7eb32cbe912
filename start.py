"""Sets Toddle up in .venv, if that has not been done, and runs it. Needs Python 3.11 or later, and no more.

python3 start.py demo     any toddle command
python3 start.py test     the tests; further arguments go to pytest
"""

import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
USE_DEVICES = {"doctor", "onboard", "run"}


def install(target: str) -> bool:
    """False if pip fails. Does nothing if this target was installed from the present requirements."""
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    receipt = VENV / f"installed{target}"
    if receipt.exists() and receipt.read_bytes() == wanted:
        return True
    print(f"Installing toddle{target[1:]} into {VENV}. This takes a minute or two.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    pip = [
        str(PYTHON),
        "-m",
        "pip",
        "install",
        "--quiet",
        "--constraint",
        "constraints.txt",
        "--editable",
        target,
    ]
    if subprocess.call(pip, cwd=ROOT):
        return False
    receipt.write_bytes(wanted)
    return True


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"Toddle needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    testing = sys.argv[1:2] == ["test"]
    if not install(".[test]" if testing else "."):
        sys.exit("The install failed: pip says why above.")
    # A robot made of files needs no PyAudio, so this failure is not the end.
    if USE_DEVICES.intersection(sys.argv[1:2]) and not install(".[audio]"):
        print("Going on without PyAudio, which needs PortAudio: see the README.", file=sys.stderr)
    arguments = (
        ["pytest", "--numprocesses=2", "--dist=loadfile", *sys.argv[2:]]
        if testing
        else ["toddle", *sys.argv[1:]]
    )
    with subprocess.Popen([str(PYTHON), "-m", *arguments], cwd=ROOT if testing else None) as command:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the command too, which tidies up.
        signal.signal(signal.SIGTERM, lambda *_: command.terminate())
    return command.returncode


if __name__ == "__main__":
    sys.exit(main())
