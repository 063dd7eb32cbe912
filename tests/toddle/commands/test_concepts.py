import json
from contextlib import contextmanager

import pytest

from tests.taught import teach
from tests.toddle.live.processes import read_until, started, toddle

_PIECE = 48


def concepts(folder, *arguments):
    result = toddle("concepts", *arguments, "--brain", folder)
    assert result.returncode == 0, result.stderr
    return result.stdout


def cards(folder):
    return {
        card["concept"]: card for card in map(json.loads, concepts(folder, "list", "--json").splitlines())
    }


def pieces(lessons):
    """Short runs from all over each crop and clip, since SQLite splits a blob among pages."""
    blobs = [blob for lesson in lessons for blob in (lesson.crop_jpeg, lesson.pcm)]
    runs = {blob[at : at + _PIECE] for blob in blobs for at in range(0, len(blob) - _PIECE, 400)}
    return {run for run in runs if len(set(run)) > _PIECE // 2}


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@contextmanager
def brain_that_is(state, folder):
    if state == "at rest":
        yield
    else:
        with started("brain", "--brain", folder, "--hub", "127.0.0.1:0", "--locked") as brain:
            read_until(brain, "Ready")
            yield
            assert brain.poll() is None


@pytest.mark.parametrize("state", ["at rest", "running"])
def test_name_merge_forget_and_restore(tmp_path, monkeypatch, state):
    monkeypatch.setenv("TODDLE_KEYS", str(tmp_path / "keys"))
    folder = tmp_path / "brain"
    lessons = teach(folder)
    with brain_that_is(state, folder):
        before = cards(folder)
        doomed, named, merged = sorted(before, key=lambda concept: -before[concept]["met"])[:3]
        concepts(folder, "backup", tmp_path / "copy")

        concepts(folder, "name", named, "[b]pomme 🍎")
        concepts(folder, "merge", merged, named)
        assert "[b]pomme 🍎" in concepts(folder, "list")

        theirs = [lesson for lesson in lessons if lesson.concept == doomed]
        kept = b"".join(lesson.crop_jpeg + lesson.pcm for lesson in lessons if lesson.concept != doomed)
        traces = {piece for piece in pieces(theirs) if piece not in kept}
        stored = on_disk(folder)
        assert sum(piece in stored for piece in traces) > 0.9 * len(traces) > 20
        concepts(folder, "forget", doomed)
        stored = on_disk(folder)
        assert sum(piece in stored for piece in traces) == 0

        after = cards(folder)
        assert (len(after), doomed in after) == (len(before) - 2, False)
        refused = toddle("concepts", "forget", doomed, "--brain", folder)
        assert (refused.returncode, str(doomed) in refused.stderr) == (1, True)

        concepts(folder, "restore", tmp_path / "copy", "--yes")
        assert cards(folder) == before
        concepts(folder, "name", doomed, "back")  # Every worker has carried on from the backup.


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["list"], "no brain"), (["name", "1", "a\nb"], "one line"), (["list", "--hub", "x"], "not both")],
)
def test_a_mistake_is_named(tmp_path, arguments, cause):
    result = toddle("concepts", *arguments, "--brain", tmp_path / "none")
    assert (result.returncode, cause in result.stderr) == (1, True)
    assert not (tmp_path / "none").exists()
