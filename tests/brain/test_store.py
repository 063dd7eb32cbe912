import sqlite3
from contextlib import closing

import numpy as np
import pytest

from brain.store import FORMAT, Store
from protocols.errors import ToddleError


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "100% [é] ?#" / "worker.sqlite"
    path.parent.mkdir()
    with closing(Store(path, writable=True)) as store, store.transaction():
        for number in 5, 2, 9:
            store.put("word", number, f"word {number}" * 500)
        store.delete("word", 9)
    return path


def test_records_and_arrays_come_back_in_order_and_by_kind(path):
    arrays = {"means": np.arange(6.0).reshape(2, 3).T, "count": np.array(3), "none": np.empty((0, 2), "f4")}
    with closing(Store(path, writable=True)) as store, store.transaction():
        store.put_arrays("model", arrays)
    with closing(Store(path, writable=False)) as store:
        assert list(store.all("word", str).items()) == [(2, "word 2" * 500), (5, "word 5" * 500)]
        assert (store.get("word", 9, str), store.get_arrays("other")) == (None, None)
        for name, array in store.get_arrays("model").items():
            np.testing.assert_array_equal(array, arrays.pop(name), strict=True)
    assert not arrays


def test_a_transaction_that_is_interrupted_writes_nothing(path):
    with closing(Store(path, writable=True)) as store:
        with pytest.raises(KeyboardInterrupt), store.transaction():
            store.delete("word", 2)
            store.put("word", 3, "new")
            raise KeyboardInterrupt
        assert list(store.all("word", str)) == [2, 5]


def test_there_is_one_writer_at_a_time_and_readers_see_what_it_commits(path):
    with closing(Store(path, writable=True)) as writer, closing(Store(path, writable=False)) as reader:
        with pytest.raises(ToddleError):
            Store(path, writable=True)
        with writer.transaction():
            writer.put("word", 3, "new")
            assert reader.get("word", 3, str) is None
        assert reader.get("word", 3, str) == "new"


def test_a_reader_of_a_missing_file_finds_nothing_and_leaves_nothing(tmp_path):
    with closing(Store(tmp_path / "worker.sqlite", writable=False)) as store, store.transaction():
        store.put("word", 1, "ignored")
        assert store.all("word", str) == {}
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("writable", [False, True])
@pytest.mark.parametrize("spoil", [lambda data: b"junk" * 999, lambda data: data[:5000]], ids=["junk", "cut"])
def test_a_damaged_file_is_named(path, spoil, writable):
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(ToddleError, match=r"cannot use .*worker\.sqlite"):
        Store(path, writable=writable).all("word", str)


def test_a_record_of_the_wrong_type_is_a_damaged_file(path):
    with closing(Store(path, writable=False)) as store, pytest.raises(ToddleError, match=r"worker\.sqlite"):
        store.get("word", 2, int)


def test_a_later_format_is_refused_untouched(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = path.read_bytes()
    with pytest.raises(ToddleError, match="later Toddle"):
        Store(path, writable=True)
    assert path.read_bytes() == before


@pytest.fixture
def blocker(path):
    """Another writer, behind whose open transaction every commit blocks."""
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        yield database


def test_writing_behind_waits_for_no_commit_and_reads_its_own_writes(path, blocker):
    with closing(Store(path, writable=True)) as store, closing(Store(path, writable=False)) as reader:
        store.write_behind()
        blocker.execute("BEGIN IMMEDIATE")
        for text in "first", "second":
            with store.transaction():
                store.put("word", 3, text)
                store.delete("word", 2)
                assert (store.get("word", 3, str), store.get("word", 2, str)) == (text, None)
        with pytest.raises(KeyboardInterrupt), store.transaction():
            store.delete("word", 5)
            raise KeyboardInterrupt
        store.scrub()
        expected = {3: "second", 5: "word 5" * 500}
        assert (store.all("word", str), store.get("word", 3, str)) == (expected, "second")
        assert (store.saved().done(), list(reader.all("word", str))) == (False, [2, 5])
        saved = store.saved()
        blocker.execute("ROLLBACK")
        saved.result()
        assert (store.saved(), reader.all("word", str)) == (None, expected)


def test_nothing_is_written_behind_a_commit_that_failed(path, blocker):
    blocker.execute(
        "CREATE TRIGGER fail BEFORE INSERT ON records WHEN NEW.id = 3 BEGIN SELECT RAISE(ABORT, 'no'); END"
    )
    store = Store(path, writable=True)
    store.write_behind()
    for number in 1, 3, 4:
        with store.transaction():
            store.put("word", number, "new")
    with pytest.raises(ToddleError, match=r"worker\.sqlite"):
        store.saved().result()
    with pytest.raises(ToddleError, match=r"worker\.sqlite"):
        store.close()
    with closing(Store(path, writable=False)) as reader:
        assert list(reader.all("word", str)) == [1, 2, 5]
