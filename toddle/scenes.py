"""Finds which files belong together, however people have laid their folders out."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from protocols.errors import ToddleError
from toddle.media.kinds import kind_of, unreadable
from toddle.scene_notes import NOTES_FILE, SceneNotes, read_notes

MAX_FILES = 200_000

_HIDDEN = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")
_NUMBERING = re.compile(r"[\W_]*\d+\W*$")


@dataclass(frozen=True)
class Scene:
    name: str
    """For people to read. No learner sees it."""
    files: tuple[Path, ...]
    notes: SceneNotes = field(default_factory=SceneNotes)

    @property
    def label(self) -> str:
        return self.name if self.notes.label is None else str(self.notes.label)


@dataclass(frozen=True)
class Layout:
    scenes: list[Scene]
    skipped: list[tuple[Path, str]]
    """Each with the reason."""


def find_scenes(root: Path) -> Layout:
    """The scenes of a lessons folder."""
    survey = _Survey(root)
    top = survey.top
    scenes = [Scene(survey.name(folder.path), tuple(folder.files), folder.notes) for folder in top.below()]
    pairs, unpaired = _pair_up(top.files)
    if len(pairs) > 1 or (pairs and scenes):
        scenes += [Scene(files[0].stem, tuple(files), top.notes) for files in pairs]
        survey.skipped += [(path, "nothing here has the same name; give it a folder") for path in unpaired]
    elif top.files:
        scenes.append(Scene(".", tuple(top.files), top.notes))
    return Layout(scenes, survey.skipped)


def one_scene(path: Path) -> Scene:
    """All that a file or folder holds, taken together."""
    top = _Survey(path).top
    files = [file for folder in (top, *top.below()) for file in folder.files]
    return Scene(str(path), tuple(files), top.notes)


def stem_of(path: Path) -> str:
    """The name by which a picture and a recording are paired."""
    return unicodedata.normalize("NFC", path.stem).casefold()


@dataclass
class _Folder:
    path: Path
    notes: SceneNotes
    files: list[Path] = field(default_factory=list)
    folders: list["_Folder"] = field(default_factory=list)

    def below(self) -> list["_Folder"]:
        """The folders under this one that hold files."""
        return [found for child in self.folders for found in (child, *child.below()) if found.files]

    def absorb_halves(self) -> None:
        """Pictures in one subfolder and recordings in another, or beside it, are one scene."""
        if any(child.folders or child.notes is not self.notes for child in self.folders):
            return
        halves = [part.files for part in (self, *self.folders) if part.files]
        if len(halves) == 2 and {_kinds(half) for half in halves} == {("picture",), ("recording",)}:
            self.files, self.folders = halves[0] + halves[1], []


class _Survey:
    """One walk through the folders, which follows links."""

    def __init__(self, root: Path) -> None:
        self.skipped: list[tuple[Path, str]] = []
        self._root = root
        self._entries = 0
        try:
            self.top = self._walk(root, SceneNotes(), frozenset()) if root.is_dir() else _lone_file(root)
        except OSError as error:
            raise unreadable(Path(error.filename or root), error) from error
        if not (self.top.files or self.top.folders):
            raise ToddleError(f"{root}: found no picture, recording or video")

    def name(self, path: Path) -> str:
        return path.relative_to(self._root).as_posix()

    def _walk(self, path: Path, inherited: SceneNotes, above: frozenset[Path]) -> _Folder:
        entries = sorted(path.iterdir())
        self._entries += len(entries)
        if self._entries > MAX_FILES:
            raise ToddleError(f"{self._root}: holds over {MAX_FILES:,} files; teach it a part at a time")
        notes_path = next((entry for entry in entries if entry.name.lower() == NOTES_FILE), None)
        folder = _Folder(path, read_notes(notes_path) if notes_path else inherited)
        above |= {path.resolve()}
        for entry in entries:
            if entry.name.startswith(_HIDDEN):
                self.skipped.append((entry, "hidden"))
            elif entry.is_dir():
                self._descend(folder, entry, above)
            elif kind_of(entry) and (entry.is_file() or not entry.exists()):  # A broken link is an error.
                folder.files.append(entry)
            elif entry != notes_path:
                self.skipped.append((entry, "not a picture, recording or video"))
        folder.absorb_halves()
        return folder

    def _descend(self, parent: _Folder, path: Path, above: frozenset[Path]) -> None:
        if path.resolve() in above:
            self.skipped.append((path, "a link to a folder that holds it"))
            return
        child = self._walk(path, parent.notes, above)
        if child.files or child.folders:
            parent.folders.append(child)


def _lone_file(path: Path) -> _Folder:
    if not path.exists():
        raise ToddleError(f"{path}: no such file or folder")
    if not (kind_of(path) and path.is_file()):
        raise ToddleError(f"{path}: not a picture, recording or video, going by its extension")
    return _Folder(path.parent, SceneNotes(), [path])


def _kinds(files: Iterable[Path]) -> tuple[str, ...]:
    return tuple(sorted({str(kind_of(path)) for path in files}))


def _pair_up(files: list[Path]) -> tuple[list[list[Path]], list[Path]]:
    """Groups of loose files that have one name and both senses, and the files that are left over."""
    named = defaultdict(list)
    for path in files:
        named[stem_of(path)].append(path)
    pairs = {stem: same for stem, same in named.items() if _kinds(same) not in (("picture",), ("recording",))}
    unpaired: list[Path] = []
    for stem, same in named.items():
        if stem not in pairs:
            pairs.get(_NUMBERING.sub("", stem), unpaired).extend(same)  # "apple 2" goes with "apple".
    return list(pairs.values()), unpaired
