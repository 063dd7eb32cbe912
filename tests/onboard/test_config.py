import msgspec
import pytest

from onboard.config import RobotConfig, choose_config, load_config
from protocols.errors import ToddleError
from tests.onboard.rigs import DEPLOY


def test_the_laptop_example_is_this_computer_and_shows_every_key():
    config = load_config(DEPLOY / "laptop.toml")
    assert config == choose_config(None, hub=None, name=None)
    for section in (config.camera, config.microphone, config.speaker):
        for field in msgspec.structs.fields(section):
            assert f"{field.name} = " in (DEPLOY / "laptop.toml").read_text()


@pytest.mark.parametrize("name", ["arduino", "irobot", "waveshare", "files"])
def test_each_example_body_has_the_actions_that_reflexes_use(name):
    actions = load_config(DEPLOY / f"{name}.toml").body.action_names
    assert {"left", "right"} <= set(actions["body"])
    assert "head" not in actions or {"left", "right", "centre"} <= set(actions["head"])


@pytest.mark.parametrize("device", [2, "/dev/v4l/by-id/a", "rtsp://camera/a//b", "clip.mp4"])
def test_only_a_relative_path_is_looked_for_beside_the_file(tmp_path, device):
    (tmp_path / "robot.toml").write_text(f"[camera]\nkind = 'opencv'\ndevice = {device!r}")
    expected = tmp_path / device if device == "clip.mp4" else device
    assert load_config(tmp_path / "robot.toml").camera.device == str(expected)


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
        (b"[camera]\nkind = 'opencv'\ndevice = -1", "camera.device"),
        (b"[camera]\nkind = 'opencv'\nright = 1\nside_by_side = true", "not both"),
        (b"[microphone]\nkind = 'portaudio'\nchannels = 3", "microphone.channels"),
        (b"echo_s = nan", "echo_s"),
        (b"name = ", "robot.toml"),
        (b"\xff", "robot.toml"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    (tmp_path / "robot.toml").write_bytes(text)
    with pytest.raises(ToddleError, match=cause):
        load_config(tmp_path / "robot.toml")
