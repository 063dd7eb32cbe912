import pytest

from protocols.errors import ToddleError
from toddle.scene_notes import SceneNotes, read_notes

NOTES = 'action = "à gauche"\nreward = -1\nlabel = "apple"\n[touch]\nrein = 1\n'


@pytest.mark.parametrize("raw", [NOTES.encode(), NOTES.replace("\n", "\r\n").encode("utf-8-sig")])
def test_notes_from_any_editor(tmp_path, raw):
    (tmp_path / "scene.toml").write_bytes(raw)
    assert read_notes(tmp_path / "scene.toml") == SceneNotes("à gauche", -1.0, "apple", {"rein": 1.0})


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"reward = 2", r"\$\.reward"),
        (b"reward = nan", r"\$\.reward"),
        (b'action = ""', r"\$\.action"),
        (b'acton = "left"', "`acton`"),
        (b"touch = 1", r"\$\.touch"),
        (b'[touch]\nrein = "tight"', r"touch\.rein"),
        (b"[touch]\nrein = inf", r"touch\.rein"),
        (b"[touch]\nrein = 1\nreward = 1", "`reward` must come before"),
        (b"\naction = left", "line 2"),
        (NOTES.encode("utf-16"), "UTF-8"),
    ],
)
def test_an_error_names_the_file_and_the_key(tmp_path, raw, cause):
    (tmp_path / "scene.toml").write_bytes(raw)
    with pytest.raises(ToddleError, match=rf"scene\.toml: .*{cause}"):
        read_notes(tmp_path / "scene.toml")
