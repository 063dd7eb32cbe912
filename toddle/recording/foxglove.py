"""A recording as JSON in MCAP, with Foxglove's own schemas for pictures, sound and the log."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from protocols.base import AUDIO_RATE_HZ, Message
from protocols.mind import Lesson, Sighting
from protocols.robot import Audio, Frame
from protocols.topics import TOPIC_OF
from toddle.live.hosting import describe
from toddle.recording.tape import Entry, new_mcap

_TEXT, _INTEGER = {"type": "string"}, {"type": "integer"}
_BYTES = {"type": "string", "contentEncoding": "base64"}
_TIME = {"type": "object", "title": "time", "properties": {"sec": _INTEGER, "nsec": _INTEGER}}
_IMAGE, _AUDIO, _LOG = "foxglove.CompressedImage", "foxglove.RawAudio", "foxglove.Log"
_FIELDS = {
    _IMAGE: {"frame_id": _TEXT, "data": _BYTES, "format": _TEXT},
    _AUDIO: {"data": _BYTES, "format": _TEXT, "sample_rate": _INTEGER, "number_of_channels": _INTEGER},
    _LOG: {"level": _INTEGER, "message": _TEXT, "name": _TEXT, "file": _TEXT, "line": _INTEGER},
}
_INFO, _WARNING = 2, 3
_NO_SCHEMA = ""


def export(entries: Iterable[Entry], path: Path) -> None:
    with new_mcap(path) as (writer, _):
        schemas = {_NO_SCHEMA: 0}
        for name, fields in _FIELDS.items():
            schema = {"title": name, "type": "object", "properties": {"timestamp": _TIME, **fields}}
            schemas[name] = writer.register_schema(name, "jsonschema", msgspec.json.encode(schema))
        channels: dict[str, int] = {}
        for time_ns, envelope in entries:
            stamp = dict(zip(("sec", "nsec"), divmod(time_ns, 10**9), strict=True))
            for name, schema_name, body in _views_of(envelope.body):
                topic = f"/{envelope.robot}/{name}"
                if topic not in channels:
                    channels[topic] = writer.register_channel(topic, "json", schemas[schema_name])
                data = msgspec.json.encode({"timestamp": stamp, **body})
                writer.add_message(channels[topic], time_ns, data, time_ns)


def _views_of(message: Message) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """The name, schema and fields of each exported message that this one gives."""
    pictures = {}
    match message:
        case Audio():
            sound = {"data": message.pcm, "format": "pcm-s16", "sample_rate": AUDIO_RATE_HZ}
            yield "microphone", _AUDIO, sound | {"number_of_channels": message.channels}
        case Frame():
            pictures = {"camera": message.jpeg, "camera_right": message.right_jpeg}
        case Sighting():
            pictures = {"attended": message.crop_jpeg}
        case Lesson():
            line = {"level": _INFO if message.learned else _WARNING, "message": describe(message)}
            yield "log", _LOG, line | {"name": "lesson", "file": "", "line": 0}
    for name, jpeg in pictures.items():
        if jpeg:
            yield name, _IMAGE, {"frame_id": name, "data": jpeg, "format": "jpeg"}
    fields = msgspec.to_builtins(message, builtin_types=[bytes])
    yield TOPIC_OF[type(message)].name, _NO_SCHEMA, _without_bytes(fields)


def _without_bytes(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_bytes(item) for key, item in value.items() if not isinstance(item, bytes)}
    if isinstance(value, list | tuple):
        return [_without_bytes(item) for item in value if not isinstance(item, bytes)]
    return value
