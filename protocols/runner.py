"""Messages that a runner injects into its workers. They never cross the bus."""

from protocols.base import Message, Seconds, Sense

TICK_S = 0.2


class Tick(Message, frozen=True, kw_only=True):
    """Sent about every `TICK_S`. Workers resend what is unacknowledged, and save what can wait."""

    now_s: Seconds
    """The runner's own monotonic clock, which is not the robot's."""


class SenseLost(Message, frozen=True, kw_only=True):
    """Nothing has come from this sense for a second, or its input has ended: wait for it no longer."""

    sense: Sense
