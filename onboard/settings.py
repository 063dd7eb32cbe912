"""The daemon's tunable numbers, other than those in a robot's TOML file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class OnboardSettings:
    status_s: float = 0.2
    """Between reports. A teacher stamps its signals with the last one."""
    watch_s: float = 0.025
    """Between looks at the link."""
    silence_s: float = 0.3
    """The body stops when the hub, the daemon or the body's own sensors have been silent for this long.
    Three missed beats, and it leaves 200 ms of the promised 500 for the stop to reach the wheels."""
    first_retry_s: float = 0.01
    last_retry_s: float = 2.0
    """A device that fails is tried again ever more slowly, down to this."""
    stall_s: float = 2.0
    """A device that was working and gives nothing for this long is opened afresh."""
    opening_s: float = 10.0
    """Allowed for a device's first data. Cameras on Windows and network streams take seconds."""
    closing_s: float = 1.0
    """Allowed for a device to close, after which it is left behind."""
    motor_step_s: float = 0.03
    """Of the motor process: smooth for a servo, and a bump is felt within a centimetre."""
    port_timeout_s: float = 0.1
    """For a body's answer. A USB serial adapter alone can take 16 ms."""
    touch_s: float = 0.1
    """Between reports of touch, unless a switch changes."""
    min_rate_hz: float = 2.0
    """Video never slows below this: at one frame a second, the brain takes sight for lost."""
    min_jpeg_quality: int = 40
    """Below this, blocks swamp the gradients that sight describes."""
    video_backoff: float = 0.7
    video_recovery_per_s: float = 0.1
    """Video's share of its full cost falls by a factor at each frame that the link drops, and creeps back."""
    gap_s: float = 0.25
    """Sound that comes this much later than its count of samples says has lost some."""
    silent_start_s: float = 3.0
    silent_later_s: float = 30.0
    """Of exact zeros before a microphone is reported. Some gate their noise, so later takes longer."""


SETTINGS = OnboardSettings()
