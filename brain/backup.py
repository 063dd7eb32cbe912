"""Copies of a brain, cut at one revision. A backup is itself a brain's folder."""

import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from brain.folder import RECORD, BrainFolder
from brain.locks import RESTORING, claim
from brain.store import Store
from brain.workers.leader import FOLLOWERS
from brain.workers.registry import WORKER_NAMES
from protocols.errors import ToddleError

_DRAFT = ".draft-"
_LEADER = "concepts"
_TRIES, _RETRY_S = 50, 0.02  # A try fails only if a revision is confirmed and deleted in the midst of it.
_TIME_TO_LET_GO_S = 30.0  # A worker that is starting up may be compiling.


def back_up(brain: Path, destination: Path) -> int:
    """Copy a brain, running or not, to a new folder. Returns the revision at which it was cut."""
    if destination.exists():
        raise ToddleError(f"{destination} exists already: name a new folder for the backup")
    with _drafted(brain, destination.parent) as (draft, revision):
        draft.rename(destination)
    return revision


def restore(backup: Path, brain: Path) -> int:
    """Put a backup in a brain's place. Running workers let go, and then carry on from the backup."""
    marker = brain / RESTORING
    if any(brain.glob("[!.]*")) and not (marker.exists() or (brain / RECORD).exists()):
        raise ToddleError(f"{brain} is not a brain, and is not an empty folder in which to put one")
    for left_by_a_crash in brain.glob(f"{_DRAFT}*"):
        shutil.rmtree(left_by_a_crash, ignore_errors=True)
    with _drafted(backup, brain) as (draft, revision), ExitStack() as locks:
        brain.chmod(0o700)
        resumed = marker.exists()
        marker.mkdir(exist_ok=True)
        try:
            for name in WORKER_NAMES:
                locks.enter_context(closing(claim(brain / f"{name}.lock", _TIME_TO_LET_GO_S)))
        except BaseException:
            if not resumed:
                marker.rmdir()
            raise
        for old in brain.glob("*.sqlite*"):
            old.unlink()
        for new in draft.iterdir():
            new.replace(brain / new.name)
        locks.close()
        marker.rmdir()
    return revision


@contextmanager
def _drafted(brain: Path, parent: Path) -> Iterator[tuple[Path, int]]:
    """A checked copy in a hidden folder, which is removed afterwards, and its revision."""
    BrainFolder.open(brain)
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=parent, prefix=_DRAFT) as hidden:
            draft = Path(hidden) / "brain"
            draft.mkdir(0o700)
            for path in (brain / RECORD, *brain.glob("*.onnx")):
                shutil.copy(path, draft)
            yield draft, _copy_at_one_revision(brain, draft)
    except (OSError, sqlite3.Error) as error:
        raise ToddleError(f"cannot copy the brain in {brain} to {parent}: {error}") from error


def _copy_at_one_revision(brain: Path, draft: Path) -> int:
    """Every follower must be at a revision from which the concepts worker can bring it up to date."""
    for _ in range(_TRIES):
        with ExitStack() as stack:
            stores = {
                name: stack.enter_context(closing(Store(brain / f"{name}.sqlite", writable=False)))
                for name in sorted(WORKER_NAMES, key=lambda name: name == _LEADER)
            }
            reached = {}
            for name, store in stores.items():  # The leader last, so that no follower is ahead of it.
                store.hold_still()
                reached[name] = store.get("revision", 0, int) or 0
            latest = reached[_LEADER]
            confirmed = latest - stores[_LEADER].count("unconfirmed")
            astray = [name for name in FOLLOWERS if not confirmed <= reached[name] <= latest]
            if not astray:
                for store in stores.values():
                    store.copy_to(draft / store.path.name)
                return latest
        time.sleep(_RETRY_S)
    raise ToddleError(
        f"the files in {brain} do not belong together: {astray[0]} is at revision {reached[astray[0]]} and "
        f"concepts at {latest}. If workers run on other computers, stop them and gather their files here"
    )
