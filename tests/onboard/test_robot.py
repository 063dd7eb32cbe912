import pytest

from onboard.drivers.simulated import SimulatedBody, SimulatedSpeaker
from onboard.robot import Robot
from protocols.robot import (
    Action,
    Arm,
    Audio,
    Cue,
    Frame,
    Hold,
    Impose,
    Instruction,
    Mute,
    Pause,
    Performed,
    Press,
    RewardMode,
    Status,
    Stop,
    Touch,
)
from tests.wire import Heard

SECOND = bytes(32_000)
TENTH = bytes(3_200)


class Rig:
    def __init__(self):
        self.t_s = 10.0
        self.sent = Heard()
        self.speaker = SimulatedSpeaker()
        self.body = SimulatedBody({"body": ["left"]})
        self.robot = Robot(
            7, self, self.sent.append, speaker=self.speaker, body=self.body, echo_s=0.3, hold_s=30.0
        )

    def now_s(self):
        return self.t_s

    def act(self, **changes):
        usual = {"boot": 7, "t_s": 9.5, "effector": "body", "name": "left", "cause": "x", "expires_s": 99.0}
        return self.robot.obey(Action(**usual | changes))

    def say(self):
        return self.act(effector="voice", pcm=SECOND)

    def tell(self, signal, expires_s=99.0):
        return self.robot.obey(Instruction(boot=7, t_s=0.0, expires_s=expires_s, signal=signal))

    def is_flagged(self, t_s):
        self.robot.hear(t_s, TENTH)
        return self.sent.of(Audio)[-1].playback


@pytest.fixture
def rig():
    return Rig()


def test_a_signal_is_stamped_on_the_robots_clock_and_republished(rig):
    assert rig.tell(Hold(key="ask")) == "done"
    assert rig.sent.of(Cue) == [Cue(boot=7, t_s=10.0, signal=Hold(key="ask"))]
    assert rig.sent.of(Status)[-1].key == "ask"


def test_captures_carry_the_key_that_was_held_when_they_were_made(rig):
    rig.tell(Hold(key="teach"))
    rig.t_s = 11.0
    rig.tell(Hold(key=""))
    for t_s in (9.9, 10.0, 10.9, 11.0):
        rig.robot.hear(t_s, TENTH)
        rig.robot.see(t_s, b"jpeg")
    for kind in (Audio, Frame):
        assert [message.key for message in rig.sent.of(kind)] == ["", "teach", "teach", ""]


def test_sound_is_flagged_during_speech_and_its_echo(rig):
    assert rig.say() == "done"
    assert list(rig.speaker.said) == [SECOND]
    assert [rig.is_flagged(t_s) for t_s in (9.85, 9.95, 10.5, 11.25, 11.35)] == [
        False,
        True,
        True,
        True,
        False,
    ]


def test_speech_that_interrupts_speech_leaves_no_unflagged_gap(rig):
    rig.say()
    rig.t_s = 10.5
    rig.say()
    assert rig.is_flagged(10.2)
    assert rig.is_flagged(11.7)


def test_mute_cuts_speech_short_and_refuses_more(rig):
    rig.say()
    rig.t_s = 10.2
    rig.tell(Mute(on=True))
    assert (rig.is_flagged(10.4), rig.is_flagged(10.6)) == (True, False)
    assert rig.say() == "muted"
    rig.tell(Mute(on=False))
    assert rig.say() == "done"
    assert len(rig.speaker.said) == len(rig.sent.of(Performed)) == 2


def test_the_body_moves_only_while_armed(rig):
    assert (rig.act(), rig.body.doing, rig.sent.of(Performed)) == ("unarmed", {}, [])
    rig.tell(Arm(on=True))
    assert (rig.act(), rig.body.doing) == ("done", {"body": "left"})
    assert rig.sent.of(Performed) == [Performed(boot=7, t_s=10.0, effector="body", name="left", cause_s=9.5)]
    rig.tell(Arm(on=False))
    assert rig.body.doing == {}


def test_an_imposed_action_is_a_cue_even_if_the_body_stays_still(rig):
    assert rig.tell(Impose(name="left")) == "unarmed"
    assert rig.sent.of(Cue)[-1].signal == Impose(name="left")
    rig.tell(Arm(on=True))
    rig.tell(Impose(name="left"))
    assert rig.body.doing == {"body": "left"}


@pytest.mark.parametrize(
    ("changes", "outcome"),
    [
        ({"expires_s": 9.99}, "expired"),
        ({"boot": 8}, "wrong boot"),
        ({"name": "fly"}, "unable"),
        ({"effector": "tail"}, "unable"),
        ({"effector": "voice"}, "unable"),
    ],
)
def test_an_action_that_cannot_be_right_does_nothing(rig, changes, outcome):
    rig.tell(Arm(on=True))
    assert rig.act(**changes) == outcome
    assert not (rig.body.doing or rig.speaker.said or rig.sent.of(Performed))


def test_an_expired_signal_is_not_obeyed(rig):
    assert rig.tell(Arm(on=True), expires_s=9.0) == "expired"
    assert rig.act() == "unarmed"


def test_a_stop_is_obeyed_whatever_its_stamp_and_only_a_fresh_release_ends_it(rig):
    rig.tell(Arm(on=True))
    rig.act()
    assert rig.robot.obey(Instruction(boot=8, t_s=0.0, expires_s=0.0, signal=Stop(on=True))) == "done"
    assert rig.sent.of(Status)[-1].stopped
    assert rig.tell(Stop(on=False), expires_s=9.0) == "expired"
    rig.tell(Arm(on=True))
    assert "done" not in (rig.act(), rig.tell(Impose(name="left")))
    assert rig.body.doing == {}
    rig.tell(Stop(on=False))
    assert rig.body.doing == {}
    assert rig.act() == "done"


def test_switches_and_faults_are_reported(rig):
    rig.tell(Pause(on=True))
    rig.tell(RewardMode(on=True))
    rig.robot.fault("camera", "unplugged")
    status = rig.sent.of(Status)[-1]
    assert (status.paused, status.reward_mode, status.faults) == (True, True, {"camera": "unplugged"})
    rig.robot.fault("camera", "")
    assert rig.sent.of(Status)[-1].faults == {}


def test_a_held_key_lets_go_in_time_unless_it_is_pressed_anew(rig):
    rig.tell(Hold(key="teach"))
    rig.t_s = 30.0
    rig.tell(Hold(key="teach"))
    for rig.t_s, key in [(59.0, "teach"), (60.0, "")]:
        rig.robot.watch(silent=False, deserted=False)
        assert rig.sent.of(Status)[-1].key == key


def test_a_press_from_afar_joins_what_the_body_feels_until_it_is_let_go(rig):
    rig.tell(Press(name="rein", value=1.0))
    rig.robot.feel(10.0, {"bump": 1.0})
    assert rig.sent.of(Touch)[-1].values == {"bump": 1.0, "rein": 1.0}
    rig.tell(Press(name="rein", value=0.0))
    assert rig.sent.of(Touch)[-1].values == {"bump": 1.0}


def test_a_silent_link_stops_the_body_and_spoils_the_orders_that_waited(rig):
    rig.tell(Arm(on=True))
    rig.act()
    rig.robot.watch(silent=True, deserted=False)
    rig.t_s = 10.2
    assert (rig.act(t_s=9.9), rig.body.doing) == ("expired", {})
    assert rig.act(t_s=10.1) == "done"


def test_a_speaker_that_is_slow_to_start_is_flagged_until_it_has_finished(rig):
    rig.say()
    rig.t_s, rig.speaker.sounding = 12.0, True
    assert rig.is_flagged(11.9)
    rig.speaker.sounding = False
    assert (rig.is_flagged(12.2), rig.is_flagged(12.4)) == (True, False)
