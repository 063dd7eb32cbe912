"""What `teach`, `ask` and `exam` show while they work. It all goes to stderr."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from numba.core import event
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from protocols.base import Key
from toddle.lessons import Lessons
from toddle.scenes import Scene, find_scenes

_FILES_LISTED = 30
_CONSOLE = Console(stderr=True)  # One for all, so that what is told goes above a progress bar.


def printable(text: object) -> str:
    """A file name may hold bytes that are not text."""
    return str(text).encode(errors="backslashreplace").decode()


def tell(text: str) -> None:
    _CONSOLE.out(printable(text), highlight=False)


def tell_list(heading: str, lines: Sequence[object]) -> None:
    if lines:
        rest = [f"and {len(lines) - _FILES_LISTED:,} more"] if len(lines) > _FILES_LISTED else []
        tell("\n  ".join(map(str, [f"{heading} ({len(lines):,}):", *lines[:_FILES_LISTED], *rest])))


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[], None]]:
    """Gives the function that moves the bar one step on. Meanwhile, says when Numba starts to compile."""
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with (
        Progress(*columns, console=_CONSOLE, transient=True, disable=not _CONSOLE.is_terminal) as bar,
        event.install_listener("numba:compile", _COMPILE_NOTICE),
    ):
        task = bar.add_task(description, total=total)
        yield lambda: bar.advance(task)


def read_scenes(scenes: Sequence[Scene], key: Key = "teach") -> Lessons:
    with progress("Reading", sum(len(scene.files) for scene in scenes)) as step:
        lessons = Lessons(scenes, key, step)
    tell_list("Files in which nothing is said", lessons.silent)
    return lessons


def read_folder(folder: Path) -> Lessons:
    layout = find_scenes(folder)
    tell_list("Skipped", [f"{path}: {why}" for path, why in layout.skipped])
    return read_scenes(layout.scenes)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    told = False

    def on_start(self, _: object) -> None:
        if not self.told:
            self.told = True
            tell("Compiling kernels for this computer. Later runs start at once.")

    def on_end(self, _: object) -> None:
        pass


_COMPILE_NOTICE = _CompileNotice()
