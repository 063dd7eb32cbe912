"""Messages to and from the robot."""

from typing import Annotated, Literal

from msgspec import Meta

from protocols.base import AUDIO_RATE_HZ, Id, Key, Message, Name, Seconds, Stamped, Value, check_pcm

VOICE = "voice"
"""The effector that is the speaker. All others belong to the body."""


class Audio(Stamped, frozen=True, kw_only=True):
    """A block from the microphones. `t_s` is the time of its first sample."""

    pcm: bytes
    """Interleaved little-endian int16 at 16 kHz."""
    channels: Annotated[int, Meta(ge=1, le=2)] = 1
    key: Key = ""
    """The key that the teacher was holding."""
    playback: bool = False
    """The robot's own voice, or its echo, may be in this block."""
    cut: bool = False
    """The block does not continue the one before: samples were lost, or another recording begins."""

    def __post_init__(self) -> None:
        check_pcm(self.pcm, self.channels)

    @property
    def end_s(self) -> float:
        return self.t_s + len(self.pcm) / (2 * self.channels * AUDIO_RATE_HZ)


class Frame(Stamped, frozen=True, kw_only=True):
    """A picture from the camera, or a stereo pair."""

    jpeg: bytes
    right_jpeg: bytes = b""
    key: Key = ""
    still: bool = False
    """A photograph: earlier frames say nothing of its background."""


class Touch(Stamped, frozen=True, kw_only=True):
    """All touch sensors at once. A sensor that is left out reads 0."""

    values: dict[Name, Value]


class Hold(Message, frozen=True, kw_only=True, tag="hold"):
    """The teacher holds a key, or lets go."""

    key: Key


class Mute(Message, frozen=True, kw_only=True, tag="mute"):
    """The teacher silences the speaker, or frees it."""

    on: bool


class Arm(Message, frozen=True, kw_only=True, tag="arm"):
    """The teacher lets the body move, or stills it."""

    on: bool


class Impose(Message, frozen=True, kw_only=True, tag="impose"):
    """The teacher makes the robot act."""

    name: Name
    effector: Name = "body"


class Reward(Message, frozen=True, kw_only=True, tag="reward"):
    """The teacher judges the last action."""

    value: Annotated[float, Meta(ge=-1, le=1)]


class Stop(Message, frozen=True, kw_only=True, tag="stop"):
    """The emergency stop. It never expires, and holds until it is released."""

    on: bool


class Pause(Message, frozen=True, kw_only=True, tag="pause"):
    """The teacher pauses learning, or resumes it."""

    on: bool


class RewardMode(Message, frozen=True, kw_only=True, tag="reward mode"):
    """The teacher lets the robot try untaught actions, or no longer."""

    on: bool


class Press(Message, frozen=True, kw_only=True, tag="press"):
    """The teacher presses a touch sensor from afar, or lets go with 0. It holds until then."""

    name: Name
    value: Value


Signal = Hold | Mute | Arm | Stop | Pause | RewardMode | Press | Impose | Reward


class Instruction(Stamped, frozen=True, kw_only=True):
    """A teacher's signal on its way to the robot. `boot` and `t_s` are those of the robot's last `Status`."""

    signal: Signal
    expires_s: Seconds
    """The robot drops the signal once its own clock has passed this."""

    @property
    def lane(self) -> tuple[type, str]:
        """What one sender's commands are ordered within."""
        match self.signal:
            case Impose(effector=within) | Press(name=within):
                return type(self.signal), within
        return type(self.signal), ""


class Cue(Stamped, frozen=True, kw_only=True):
    """A teacher's signal, which the robot has obeyed and stamped."""

    signal: Signal


class Action(Stamped, frozen=True, kw_only=True):
    """The brain's order to one effector. `boot` and `t_s` are those of the percept that caused it."""

    effector: Name
    name: Name
    cause: Name
    """Why, in a few words."""
    expires_s: Seconds
    """The robot drops the action once its own clock has passed this."""
    pcm: bytes = b""
    """For the effector "voice": what to say, as mono int16 at 16 kHz."""

    def __post_init__(self) -> None:
        check_pcm(self.pcm)

    @property
    def lane(self) -> tuple[type, str]:
        """What one sender's commands are ordered within."""
        return Action, self.effector


Command = Action | Instruction
Outcome = Literal[
    "done", "expired", "wrong boot", "superseded", "muted", "unarmed", "stopped", "blocked", "unable"
]


class Ack(Message, frozen=True, kw_only=True):
    """The robot's answer to the command whose envelope had this `sender` and `sequence`."""

    sender: Id
    sequence: Id
    outcome: Outcome


class Performed(Stamped, frozen=True, kw_only=True):
    """The robot has begun an action."""

    effector: Name
    name: Name
    cause_s: Seconds
    """The action's `t_s`."""


class Status(Stamped, frozen=True, kw_only=True):
    """The robot's clock and switches. Sent five times a second, and at each change."""

    key: Key
    muted: bool
    armed: bool
    speaking: bool
    stopped: bool = False
    """The emergency stop is latched."""
    paused: bool = False
    """The brain is to learn nothing."""
    reward_mode: bool = False
    """The brain may try untaught actions."""
    faults: dict[Name, str] = {}
    """For each device that is not working, why."""
    actions: dict[Name, list[Name]] = {}
    """The actions that each of the body's effectors can do."""
