from pathlib import Path

import msgspec
import pytest

from onboard.config import RobotConfig, load_config
from protocols.errors import ToddleError

EXAMPLE = Path(__file__).parents[2] / "deploy" / "robot.toml"


def test_the_example_shows_the_defaults_and_has_paths_beside_it():
    config = load_config(EXAMPLE)
    assert config.camera.path == EXAMPLE.parent / "view.jpg"
    for section in (config, config.camera, config.microphone, config.speaker, config.body):
        for field in msgspec.structs.fields(section):
            assert field.name in EXAMPLE.read_text()
            if field.default not in (msgspec.NODEFAULT, None):
                assert getattr(section, field.name) == field.default


def test_an_empty_file_is_a_robot_without_devices(tmp_path):
    (tmp_path / "robot.toml").touch()
    assert load_config(tmp_path / "robot.toml") == RobotConfig()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"nmae = 'rex'", "`nmae`"),
        (b"[camera]\nkind = 'file'\npath = 'a'\nrate = 5", "`rate`.*`camera`"),
        (b"[camra]", "`camra`"),
        (b"[camera]\nkind = 'usb'\npath = 'a'", "usb.*camera.kind"),
        (b"[camera]\nkind = 'file'", "`path`"),
        (b"[camera]\nkind = 'file'\npath = 3", "camera.path"),
        (b"echo_s = nan", "echo_s"),
        (b"name = ", "robot.toml"),
        (b"\xff", "robot.toml"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    (tmp_path / "robot.toml").write_bytes(text)
    with pytest.raises(ToddleError, match=cause):
        load_config(tmp_path / "robot.toml")
