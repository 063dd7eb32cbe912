"""A scene's optional scene.toml."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from protocols.base import Name, Value
from protocols.errors import ToddleError
from toddle.media.kinds import unreadable

NOTES_FILE = "scene.toml"


class SceneNotes(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    action: Name | None = None
    reward: Annotated[float, Meta(ge=-1, le=1)] | None = None
    label: Name | int | None = None
    touch: dict[Name, Any] = {}


def read_notes(path: Path) -> SceneNotes:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        notes = msgspec.convert(table, SceneNotes)
    except UnicodeDecodeError:
        raise unreadable(path, "save it as UTF-8") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise unreadable(path, error) from error
    except msgspec.ValidationError as error:
        raise ToddleError(f"{path}: {error}. It takes action, reward, label and [touch]") from error
    touch = {name: _touch_value(path, name, value) for name, value in notes.touch.items()}
    return msgspec.structs.replace(notes, touch=touch)


def _touch_value(path: Path, name: str, value: object) -> float:
    if name in SceneNotes.__struct_fields__:
        raise ToddleError(f"{path}: `{name}` must come before the line [touch]")
    try:
        return float(msgspec.convert(value, Value))
    except msgspec.ValidationError as error:
        raise ToddleError(f"{path}: `touch.{name}` must be a finite number, not {value!r}") from error
