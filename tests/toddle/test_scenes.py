import pytest

from protocols.errors import ToddleError
from toddle import scenes
from toddle.scenes import find_scenes, one_scene


def lay_out(root, names):
    for name in names.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def found(root):
    return {
        scene.name: " ".join(sorted(path.name for path in scene.files)) for scene in find_scenes(root).scenes
    }


def skipped(root):
    return sorted(path.name for path, _ in find_scenes(root).skipped)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("a/1.jpg a/1.wav a/2.JPG a/2.wav b/x.MOV", {"a": "1.jpg 1.wav 2.JPG 2.wav", "b": "x.MOV"}),
        ("fruit/a/1.jpg fruit/a/2.wav cup/1.wav", {"fruit/a": "1.jpg 2.wav", "cup": "1.wav"}),
        ("1.jpg 2.jpg word.wav", {".": "1.jpg 2.jpg word.wav"}),
        ("1.jpg 2.jpg 1.wav", {".": "1.jpg 1.wav 2.jpg"}),
        (
            "a.jpg a.wav a_2.jpg b.png B.mp3 c.mp4",
            {"a": "a.jpg a.wav a_2.jpg", "B": "B.mp3 b.png", "c": "c.mp4"},
        ),
        ("a.jpg a.wav b/1.jpg b/1.wav", {"a": "a.jpg a.wav", "b": "1.jpg 1.wav"}),
        ("a/photos/1.jpg a/sounds/2.wav b/1.jpg b/voice/2.wav", {"a": "1.jpg 2.wav", "b": "1.jpg 2.wav"}),
        ("photos/a.jpg photos/b.jpg sounds/a.wav sounds/b.wav", {"a": "a.jpg a.wav", "b": "b.jpg b.wav"}),
        ("a/1.jpg a/scene.toml b/2.wav b/scene.toml", {"a": "1.jpg", "b": "2.wav"}),
        ("e\u0301.jpg \u00e9.wav b.jpg b.wav", {"e\u0301": "e\u0301.jpg \u00e9.wav", "b": "b.jpg b.wav"}),
    ],
)
def test_layouts(tmp_path, names, expected):
    assert found(lay_out(tmp_path, names)) == expected
    assert skipped(tmp_path) == []


def test_stray_files_are_listed(tmp_path):
    lay_out(
        tmp_path, "a/1.jpg a/1.wav a/._1.jpg .DS_Store a/Thumbs.db __MACOSX/a/1.jpg b.jpg b.wav cover.png"
    )
    assert found(tmp_path) == {"a": "1.jpg 1.wav", "b": "b.jpg b.wav"}
    assert skipped(tmp_path) == [".DS_Store", "._1.jpg", "Thumbs.db", "__MACOSX", "cover.png"]


def test_links_are_followed_but_not_round_a_loop(tmp_path):
    lay_out(tmp_path, "store/1.jpg store/1.wav lessons/b/1.jpg")
    (tmp_path / "lessons/a").symlink_to(tmp_path / "store")
    (tmp_path / "lessons/b/2.wav").symlink_to(tmp_path / "store/1.wav")
    (tmp_path / "lessons/b/loop").symlink_to(tmp_path / "lessons")
    assert found(tmp_path / "lessons") == {"a": "1.jpg 1.wav", "b": "1.jpg 2.wav"}
    assert skipped(tmp_path / "lessons") == ["loop"]


def test_the_nearest_notes_apply(tmp_path):
    lay_out(tmp_path, "left/ann/1.wav left/bob/1.wav other/1.wav")
    (tmp_path / "left/scene.toml").write_text('action = "left"\nlabel = 3')
    (tmp_path / "left/bob/scene.toml").write_text('action = "right"')
    notes = {scene.label: scene.notes.action for scene in find_scenes(tmp_path).scenes}
    assert notes == {"3": "left", "left/bob": "right", "other": None}


def test_one_scene_takes_everything_together(tmp_path):
    lay_out(tmp_path, "a.jpg a.wav b.jpg b.wav more/c.jpg")
    assert len(one_scene(tmp_path).files) == 5
    assert one_scene(tmp_path / "a.wav").files == (tmp_path / "a.wav",)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("missing", "no such file"), ("a/notes.txt", "not a picture"), ("a", "found no picture")],
)
def test_nothing_to_read(tmp_path, name, cause):
    with pytest.raises(ToddleError, match=f"{name}: {cause}"):
        find_scenes(lay_out(tmp_path, "a/notes.txt") / name)


def test_too_many_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(scenes, "MAX_FILES", 2)
    with pytest.raises(ToddleError, match="over 2 files"):
        find_scenes(lay_out(tmp_path, "a/1.jpg a/1.wav"))
