"""What a driver implements. All calls are made on the event loop, and none may block it."""

from collections.abc import Mapping
from typing import Protocol, runtime_checkable

from onboard.clock import Clock
from protocols.robot import Outcome, Signal


class Intake(Protocol):
    """Where sensors deliver, with the time of capture on the robot's clock.

    A driver that captures in a thread calls these through `loop.call_soon_threadsafe`.
    """

    def hear(self, t_s: float, pcm: bytes, *, channels: int = 1, cut: bool = False) -> None:
        """From a microphone: interleaved int16 at 16 kHz. `cut` if it does not continue the last block."""

    def see(self, t_s: float, jpeg: bytes, *, right_jpeg: bytes = b"", still: bool = False) -> bool:
        """From a camera. False if the link is not keeping up."""

    def feel(self, t_s: float, values: Mapping[str, float]) -> None:
        """From touch sensors: all of them at once."""

    def fault(self, device: str, why: str) -> None:
        """Why a device is not working, and the fix. Empty once it works again."""

    def signal(self, t_s: float, signal: Signal) -> object:
        """From a teacher's keys or buttons on the robot itself."""


class Sensor(Protocol):
    """A camera, a microphone, touch sensors, a teacher's keys, or any device with faults to report."""

    async def run(self, intake: Intake, clock: Clock) -> None:
        """Deliver until cancelled, or until there is no more."""


@runtime_checkable
class Described(Protocol):
    """A real device, as `toddle doctor` reports it."""

    name: str
    """As in its faults."""
    description: str
    """What it gives. Empty until it has been seen to work."""


class Speaker(Protocol):
    sounding: bool
    """Still playing, perhaps for longer than the sound lasts: a device takes time to open."""

    def say(self, pcm: bytes) -> None:
        """Start to play mono int16 at 16 kHz, in place of whatever is playing."""

    def hush(self) -> None: ...


class Body(Protocol):
    @property
    def actions(self) -> Mapping[str, list[str]]:
        """The actions that each effector can do."""

    def perform(self, effector: str, name: str) -> Outcome | None:
        """Start one of `actions`, or return why not."""

    def stop(self) -> None:
        """Bring every effector to rest."""
