"""The `toddle` command.

Every command module is imported to print the help, so each imports what is heavy inside its function.
"""

import os
import sys
from importlib import import_module

import typer

from protocols.errors import ToddleError

# Each is the function, or the group of subcommands, of that name in its module under toddle.commands.
COMMANDS = (
    *("demo", "run", "onboard", "brain", "monitor", "teach", "ask", "exam"),
    *("concepts", "record", "replay", "pair", "doctor", "reproduce"),
)

# Our matrices are small and each worker is a process of its own: thread pools would only contend.
_THREAD_LIMITS = (
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "VECLIB_MAXIMUM_THREADS",
)

app = typer.Typer(
    name="toddle",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _toddle() -> None:
    """A robot brain that you teach as you teach a child. Start with `toddle demo`."""


for _name in COMMANDS:
    _command = getattr(import_module(f"toddle.commands.{_name}"), _name)
    if isinstance(_command, typer.Typer):
        app.add_typer(_command, name=_name)
    else:
        app.command(_name)(_command)


def main() -> None:
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, "1"))
    try:
        app(prog_name="toddle")
    except ToddleError as error:
        sys.exit(f"toddle: {error}")
