"""docs/protocol.md says what the classes and the topic table say. A failure shows the rows that it needs."""

import json
import re
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
from msgspec import inspect

from bus.address import ANY_FREE_PORT, DEFAULT_ADDRESS
from bus.connection import Connection
from bus.hub import Hub
from protocols import care, control, health, mind, robot
from protocols.base import Stamped
from protocols.codec import Envelope
from protocols.topics import TOPICS
from tests.wire import on_loop, until

PAGE = (Path(__file__).parents[2] / "docs" / "protocol.md").read_text("utf-8")
SECTIONS = dict(re.findall(r"^### (\w+)\n(.*?)(?=^#|\Z)", PAGE, re.MULTILINE | re.DOTALL))
STRUCTS = [Envelope, Stamped] + [
    kind
    for module in (control, robot, mind, care, health)
    for kind in vars(module).values()
    if isinstance(kind, msgspec.StructMeta) and kind.__module__ == module.__name__
]


def spelled(kind):
    match kind:
        case inspect.IntType(ge=0, le=0x7FFF_FFFF_FFFF_FFFF):
            return "id"
        case inspect.FloatType(ge=0, le=1e12):
            return "seconds"
        case inspect.StrType(min_length=1, max_length=200):
            return "name"
        case inspect.IntType() | inspect.FloatType():
            name = "int" if isinstance(kind, inspect.IntType) else "float"
            return name if kind.ge is None else f"{name} {kind.ge:g} to {kind.le:g}"
        case inspect.LiteralType():
            return " or ".join(f"`{json.dumps(value)}`" for value in kind.values)
        case inspect.UnionType():
            return " or ".join(map(spelled, kind.types))
        case inspect.ListType():
            return f"[{spelled(kind.item_type)}, …]"
        case inspect.TupleType():
            return f"[{', '.join(map(spelled, kind.item_types))}]"
        case inspect.DictType():
            return f"{{{spelled(kind.key_type)}: {spelled(kind.value_type)}}}"
        case inspect.StructType():
            return kind.cls.__name__
    plain = {"BytesType": "bin", "StrType": "str", "BoolType": "bool", "NoneType": "nil"}
    return plain[type(kind).__name__]


def field_rows(struct):
    info = inspect.type_info(struct)
    rows = [f'| `{info.tag_field}` | `"{info.tag}"` | |'] if info.tag else []
    inherited = Stamped.__struct_fields__ if struct is not Stamped and issubclass(struct, Stamped) else ()
    for field in info.fields:
        if field.name not in inherited:
            default = field.default_factory() if callable(field.default_factory) else field.default
            shown = "" if field.required else f"`{msgspec.json.encode(default).decode()}` "
            rows.append(f"| `{field.name}` | {spelled(field.type)} | {shown}|")
    return rows


def topic_row(topic):
    def roles(allowed):
        return (
            "all"
            if len(allowed) == 5
            else "all but robot"
            if len(allowed) == 4
            else ", ".join(sorted(allowed))
        )

    cells = (topic.message.__name__, topic.delivery, roles(topic.senders), roles(topic.hearers))
    return f"| `{topic.name}` | {' | '.join(cells)} | {topic.max_bytes // 2**20} |"


@pytest.mark.parametrize("struct", STRUCTS, ids=lambda struct: struct.__name__)
def test_each_field_is_listed_with_its_type_and_default(struct):
    section = SECTIONS.get(struct.__name__, "")
    assert re.findall(r"^\| `\w+` \|[^|]*\|[^|]*\|", section, re.MULTILINE) == field_rows(struct)
    assert section.strip().startswith("Stamped.") == (issubclass(struct, Stamped) and struct is not Stamped)


def test_nothing_else_is_listed():
    assert set(SECTIONS) == {struct.__name__ for struct in STRUCTS}


def test_the_topic_table_is_the_real_one():
    table = PAGE.split("\n## Topics\n")[1].split("\n## ")[0]
    assert re.findall(r"^\| `.*", table, re.MULTILINE) == [topic_row(topic) for topic in TOPICS]


@on_loop
async def test_the_example_client_prints_a_lesson(tmp_path):
    with Hub(ANY_FREE_PORT) as hub, Connection(hub.address, role="worker", name="concepts") as worker:
        program = PAGE.split("```python\n")[1].split("```")[0].replace(DEFAULT_ADDRESS, hub.address)
        output = tmp_path / "output"
        with (
            output.open("w") as file,
            subprocess.Popen([sys.executable, "-uc", program], stdout=file) as client,
        ):
            try:
                await until(lambda: "example" in worker.members)
                worker.publish(mind.Lesson(boot=1, t_s=2.0, learned=True, concept=3))
                await until(lambda: "'concept': 3" in output.read_text())
            finally:
                client.kill()
