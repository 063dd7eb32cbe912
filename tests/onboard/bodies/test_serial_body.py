import time
from contextlib import asynccontextmanager

import psutil
import pytest

from onboard.config import load_config
from onboard.drivers import open_devices
from protocols.errors import ToddleError
from protocols.robot import Touch
from tests.onboard.firmware import FIRMWARE, Arduino, Firmware, Ugv
from tests.onboard.rigs import DEPLOY, example_body, running
from tests.wire import on_loop, until

STILL = (0, 0)


def devices_of(tmp_path, text):
    (tmp_path / "robot.toml").write_text(text)
    return open_devices(load_config(tmp_path / "robot.toml"))


@asynccontextmanager
async def example(tmp_path, name):
    with FIRMWARE[name](tmp_path / "tty") as firmware:
        devices = devices_of(tmp_path, example_body(name, firmware.port))
        async with running(devices) as (_, sent):
            await until(lambda: sent.touch)
            yield firmware, devices.body, sent


def motor_process():
    (motor,) = (child for child in psutil.Process().children() if "onboard.bodies.motor" in child.cmdline())
    return motor


async def set_going(body, firmware):
    """A loaded machine may hold a process up for long enough that the order is rightly dropped."""
    await until(lambda: firmware.wheels_m_s != STILL or (body.perform("body", "forward") and False))


@pytest.mark.parametrize("name", FIRMWARE)
@on_loop
async def test_a_turn_has_its_direction_speed_and_duration_and_is_felt(tmp_path, name):
    async with example(tmp_path, name) as (firmware, body, sent):
        assert len(firmware.changes) == 1
        body.perform("body", "left")
        await until(lambda: len(firmware.changes) == 3)
        (began_s, (left, right)), (ended_s, last) = firmware.changes[1:]
        speed, duration_s = (0.15, 0.4) if name == "waveshare" else (0.08, 0.5)
        assert (left, right, last) == (-right, pytest.approx(speed, abs=0.004), STILL)
        assert ended_s - began_s == pytest.approx(duration_s, abs=0.2)
        felt = sorted(touch.values["joint.right_wheel"] for touch in sent.of(Touch))
        assert any(share == pytest.approx(speed / 0.25, rel=0.3) for share in felt)
        assert min(touch.values["joint.left_wheel"] for touch in sent.of(Touch)) < 0


@pytest.mark.parametrize("name", ["arduino", "waveshare"])
@on_loop
async def test_the_head_steps_left_and_returns_and_is_felt(tmp_path, name):
    async with example(tmp_path, name) as (firmware, body, sent):
        body.perform("head", "left")
        body.perform("head", "left")
        await until(lambda: sent.touch["joint.pan"] == 30 / (80 if name == "arduino" else 120))
        assert firmware.pan_left_deg == 30
        body.perform("head", "centre")
        await until(lambda: firmware.pan_left_deg == 0)
        assert len(firmware.changes) == 1


@on_loop
async def test_a_waveshare_arm_opens_its_gripper(tmp_path):
    with Ugv(tmp_path / "tty") as firmware:
        text = f"""[body]
            kind = "waveshare"
            port = "{firmware.port}"
            options.module = "arm"
            joints.gripper = {{ min_deg = 0, max_deg = 90, max_speed_deg_s = 900 }}
            actions.gripper.open.to_deg.gripper = 90"""
        async with running(devices := devices_of(tmp_path, text)) as (_, sent):
            await until(lambda: sent.touch)
            devices.body.perform("gripper", "open")
            await until(lambda: sent.touch["joint.gripper"] == 1)
            assert firmware.hand == pytest.approx(1.57, abs=0.01)


@pytest.mark.parametrize("name", ["irobot", "arduino"])
@on_loop
async def test_a_bump_stops_the_wheels_and_only_lets_the_robot_back_away(tmp_path, name):
    async with example(tmp_path, name) as (firmware, body, sent):
        assert (sent.touch["bump.left"], sent.touch["bump.right"]) == (0, 0)
        await set_going(body, firmware)
        firmware.bump(True)
        await until(lambda: sent.touch["bump.left"] == 1 and firmware.wheels_m_s == STILL)
        assert sent.touch["bump.right"] == 0
        assert body.perform("body", "forward") == "blocked"
        assert body.perform("body", "backward") is None
        await until(lambda: firmware.wheels_m_s[0] < 0)


@pytest.mark.parametrize("name", FIRMWARE)
@on_loop
async def test_a_bad_packet_is_passed_over_and_a_replugged_body_comes_back_stopped(tmp_path, name):
    async with example(tmp_path, name) as (firmware, body, sent):
        await set_going(body, firmware)
        firmware.garble, felt = True, len(sent.of(Touch))
        await until(lambda: not firmware.garble and len(sent.of(Touch)) > felt + 2)
        assert all(touch.values and not touch.values.get("bump.left") for touch in sent.of(Touch))
        firmware.unplug()
        await until(lambda: "no such port" in sent.faults.get("body", ""))
        assert (sent.touch, body.perform("body", "left")) == ({}, "unable")
        firmware.plug()
        await until(lambda: sent.touch and not sent.faults)
        assert firmware.wheels_m_s == STILL
        await set_going(body, firmware)
    assert firmware.wheels_m_s == STILL


@on_loop
async def test_an_arduino_is_waited_for_while_it_boots(tmp_path):
    with Arduino(tmp_path / "tty") as firmware:
        firmware.deaf_until_s = time.monotonic() + 1.5
        async with running(devices_of(tmp_path, example_body("arduino", firmware.port))) as (_, sent):
            await until(lambda: sent.touch)
            assert (len(sent), sent.touch["rein"]) == (1, 1)


@on_loop
async def test_a_motor_process_that_is_killed_is_replaced_by_one_that_stops_the_wheels(tmp_path):
    async with example(tmp_path, "irobot") as (firmware, body, sent):
        await set_going(body, firmware)
        motor_process().kill()
        await until(lambda: firmware.wheels_m_s == STILL and sent.touch and not sent.faults)
    await until(lambda: (firmware.mode, firmware.streaming) == (1, ()))  # free to charge


@on_loop
async def test_a_waveshare_stops_by_itself_and_a_hung_motor_process_is_replaced(tmp_path):
    async with example(tmp_path, "waveshare") as (firmware, body, _):
        await set_going(body, firmware)
        (motor := motor_process()).suspend()
        await until(lambda: firmware.wheels_m_s == STILL)
        assert firmware.watchdog_s < 0.5
        await until(lambda: not motor.is_running())
        await set_going(body, firmware)


@on_loop
async def test_a_roomba_that_was_picked_up_drives_again(tmp_path):
    async with example(tmp_path, "irobot") as (firmware, body, sent):
        firmware.mode, firmware.bumps = 1, 12
        await until(lambda: sent.touch["drop.left"])
        assert body.perform("body", "left") == "blocked"
        firmware.bumps = 0
        await set_going(body, firmware)


@on_loop
async def test_a_users_package_adds_a_body_by_entry_point(tmp_path, monkeypatch):
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info" / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (tmp_path / "mine-1.dist-info" / "entry_points.txt").write_text("[toddle.bodies]\nmine = my_body:Mine\n")
    page = (DEPLOY.parent / "docs" / "bodies.md").read_text()
    (tmp_path / "my_body.py").write_text(page.partition("```python")[2].partition("```")[0])
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    class Mine(Firmware):
        def take(self, data):
            line, ended, _ = data.partition(b"\n")
            if line == b"bump?":
                self.send(b"0\n")
            elif ended:
                self.drive(*map(float, line.split()[1:]))
            return len(line) + 1 if ended else 0

    with Mine(tmp_path / "tty") as firmware:
        text = example_body("irobot", firmware.port).replace('"irobot"', '"mine"')
        async with running(devices := devices_of(tmp_path, text)) as (_, sent):
            await until(lambda: sent.touch == {"bump.front": 0})
            await set_going(devices.body, firmware)
            assert firmware.wheels_m_s == (0.15, 0.15)


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ('"ros_arduino_bridge"', '"trilobot"', "trilobot.*irobot, ros_arduino_bridge, waveshare"),
        ("ticks_per_m", "tick_per_m", "tick_per_m"),
        ("ticks_per_m", "#", "wheels"),
        ("port =", "#", "`port`"),
        ("tilt = { number", "tlit = { number", "no joint `tilt`"),
        ("by_deg = { pan", "by_deg = { pam", "head.left.*`pam`"),
        ("duration_s", "duration", "`duration`"),
        ("[0.15, 0.15]", "[0.15, 0.5]", "body.forward.*max_speed_m_s"),
        ("[0.15, 0.15]", "[0.15, nan]", "body.forward.*max_speed_m_s"),
        ("min_deg = -80", "min_deg = 81", "min_deg"),
    ],
)
def test_a_mistake_in_a_body_is_named_before_anything_opens(tmp_path, right, wrong, cause):
    with pytest.raises(ToddleError, match=cause):
        devices_of(tmp_path, example_body("arduino", tmp_path / "tty").replace(right, wrong))
