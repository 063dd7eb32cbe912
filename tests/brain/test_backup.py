import shutil
import threading

import pytest

from benchmarks.ops_common import records
from brain import backup
from brain.folder import BrainFolder
from brain.locks import RESTORING, BeingRestored, InUse
from brain.store import Store
from protocols.care import Rename
from protocols.errors import ToddleError
from tests.taught import teach
from toddle import care


def test_backups_made_during_teaching_can_each_be_carried_on(tmp_path):
    brain = tmp_path / "brain"
    teach(brain, rounds=1)
    teaching = threading.Thread(target=teach, args=(brain, 5, 1))
    teaching.start()
    cuts = {}
    while teaching.is_alive():
        copy = tmp_path / f"copy{len(cuts)}"
        if cuts.setdefault(backup.back_up(brain, copy), copy) != copy:
            shutil.rmtree(copy)
    assert len(cuts) > 3
    for revision, copy in cuts.items():
        assert not any(path.stat().st_mode & 0o077 for path in (copy, *copy.iterdir()))
        cards = care.catalogue(copy).cards
        assert sum(card.met for card in cards) == revision
        care.edit(copy, Rename(concept=cards[0].concept, name="x"))  # Needs every follower to catch up.


def test_a_restore_gives_back_exactly_what_was_backed_up(tmp_path):
    teach(tmp_path / "brain", rounds=1)
    before = records(tmp_path / "brain")
    backup.back_up(tmp_path / "brain", tmp_path / "copy")
    teach(tmp_path / "brain", rounds=1, seed=1)
    for target in ("brain", "new"):
        assert backup.restore(tmp_path / "copy", tmp_path / target) == 6
        assert records(tmp_path / target) == before


def test_files_from_different_times_are_neither_backed_up_nor_restored(tmp_path):
    teach(tmp_path / "brain", rounds=1)
    backup.back_up(tmp_path / "brain", tmp_path / "mixed")
    teach(tmp_path / "brain", rounds=1, seed=1)
    shutil.copy(tmp_path / "brain" / "sight.sqlite", tmp_path / "mixed")
    before = records(tmp_path / "brain")
    with pytest.raises(ToddleError, match="sight is at revision 12 and concepts at 6"):
        backup.restore(tmp_path / "mixed", tmp_path / "brain")
    assert records(tmp_path / "brain") == before


def test_a_restore_that_was_cut_short_bars_the_brain_until_it_is_run_again(tmp_path):
    teach(tmp_path / "brain", rounds=1)
    backup.back_up(tmp_path / "brain", tmp_path / "copy")
    (tmp_path / "brain" / RESTORING).mkdir()
    (tmp_path / "brain" / "sight.sqlite").unlink()
    with pytest.raises(BeingRestored, match="restore` again"):
        care.catalogue(tmp_path / "brain")
    backup.restore(tmp_path / "copy", tmp_path / "brain")
    assert records(tmp_path / "brain") == records(tmp_path / "copy")


def test_a_restore_gives_way_to_a_program_that_keeps_the_brain(tmp_path, monkeypatch):
    monkeypatch.setattr(backup, "_TIME_TO_LET_GO_S", 0.05)
    BrainFolder.open_or_create(tmp_path / "copy", senses="builtin")
    store = BrainFolder.open_or_create(tmp_path / "brain", senses="builtin").store("sight", writable=True)
    with pytest.raises(InUse):
        backup.restore(tmp_path / "copy", tmp_path / "brain")
    store.close()
    assert not (tmp_path / "brain" / RESTORING).exists()


def test_nothing_that_is_not_a_brain_is_overwritten(tmp_path):
    BrainFolder.open_or_create(tmp_path / "brain", senses="builtin")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.sqlite").write_text("precious")
    for copy in (backup.back_up, backup.restore):
        with pytest.raises(ToddleError, match="mine"):
            copy(tmp_path / "brain", tmp_path / "mine")
    assert [path.name for path in (tmp_path / "mine").iterdir()] == ["notes.sqlite"]


def test_a_scrub_that_a_reader_prevents_is_made_up_for(tmp_path, monkeypatch):
    monkeypatch.setattr("brain.store._PATIENCE_MS", 10)
    secret = b"a face" * 50

    def on_disk():
        return any(secret in path.read_bytes() for path in tmp_path.glob("*.sqlite*"))

    store = Store(tmp_path / "a.sqlite", writable=True)
    with store.transaction():
        store.put("crop", 1, secret)
    reader = Store(store.path, writable=False)
    reader.hold_still()
    assert reader.count("crop") == 1
    with store.transaction():
        store.delete("crop", 1)
    store.scrub()
    assert reader.get("crop", 1, bytes) == secret
    reader.close()
    with store.transaction():
        store.put("other", 0, 0)
    assert not on_disk()
    store.close()
