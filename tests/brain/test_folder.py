import json
import os

import pytest

from brain.folder import RECORD, BrainFolder
from protocols.errors import ToddleError
from tests.brain.workers.nursery import Brain


def test_the_seed_is_fixed_at_birth_and_changed_settings_are_kept(tmp_path):
    path = tmp_path / "new" / "脳"
    assert BrainFolder.open_or_create(path, seed=3, overrides=["concepts.quota=9"]).newborn
    assert not BrainFolder.open_or_create(path, seed=4, overrides=["hearing.pause_s=0.3"]).newborn
    folder = BrainFolder.open(path)
    assert (folder.seed, folder.settings.concepts.quota, folder.settings.hearing.pause_s) == (3, 9, 0.3)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"senses": "pretrained", "overrides": ["concepts.quota=9"]}, "has builtin senses"),
        ({"overrides": ["encoders.sight=other.onnx"]}, "born with"),
        ({"overrides": ["concepts.quota=9", "concepts.quota=-1"]}, "cannot be"),
    ],
)
def test_a_refused_change_leaves_the_record_alone(tmp_path, change, complaint):
    BrainFolder.open_or_create(tmp_path)
    before = (tmp_path / RECORD).read_bytes()
    with pytest.raises(ToddleError, match=complaint):
        BrainFolder.open_or_create(tmp_path, **change)
    assert (tmp_path / RECORD).read_bytes() == before


def test_no_brain_is_started_by_reading_by_a_bad_setting_or_among_other_files(tmp_path):
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(ToddleError, match="there is no brain in"):
        BrainFolder.open(tmp_path / "brain")
    with pytest.raises(ToddleError, match="no setting"):
        BrainFolder.open_or_create(tmp_path / "brain", overrides=["a=b"])
    for path in tmp_path, tmp_path / "thesis.txt":
        with pytest.raises(ToddleError, match="is not a brain"):
            BrainFolder.open_or_create(path)
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.txt"]


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda record: "", f"cannot read .*{RECORD}"),
        (lambda record: json.dumps(record)[:-9], f"cannot read .*{RECORD}"),
        (lambda record: json.dumps(record | {"settings": {"concepts": {"quota": 0}}}), r"concepts\.quota"),
        (lambda record: json.dumps(record | {"format": 99}), "later Toddle"),
        (lambda record: json.dumps(record | {"format": 99, "senses": ["of a new shape"]}), "later Toddle"),
        (lambda record: json.dumps(record | {"senses": {"builtin": {"sight": "new"}}}), "later Toddle"),
    ],
)
def test_a_damaged_or_later_record_is_named_and_kept(tmp_path, spoil, complaint):
    BrainFolder.open_or_create(tmp_path)
    text = spoil(json.loads((tmp_path / RECORD).read_text()))
    (tmp_path / RECORD).write_text(text)
    with pytest.raises(ToddleError, match=complaint):
        BrainFolder.open_or_create(tmp_path)
    assert (tmp_path / RECORD).read_text() == text


def test_only_its_owner_can_read_a_brain_at_work(tmp_path):
    umask = os.umask(0)
    try:
        with Brain.at(tmp_path / "brain") as brain:
            brain.teach(["apple"], [0])
            assert [path.name for path in tmp_path.rglob("*") if path.stat().st_mode & 0o077] == []
    finally:
        os.umask(umask)
