"""The bus's tunable numbers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BusSettings:
    beat_s: float = 0.1
    """How often the hub sends the roster. Sending it is also how the hub finds who has gone.
    Short, since a robot halts after missing a few."""
    beats_per_worker_roster: int = 5
    """Each roster wakes a process. A worker that has gone is found sooner, by the streams that it hears."""
    silence_s: float = 1.5
    """A link that carries or acknowledges nothing for this long is down. Rides out a Wi-Fi hiccup."""
    reconnect_s: float = 0.05
    """Short, so that the order in which processes start costs nothing."""
    connect_timeout_s: float = 0.5
    """A fresh attempt beats TCP's own back-off once a blackout ends."""
    redial_s: float = 0.4
    """After a refusal, the wait before trying again, perhaps with a key that has since been paired."""
    refusal_s: float = 2.0
    """Handshakes must fail for this long to count as a refusal: a hub that is killed fails one too."""
    health_s: float = 1.0
    """Between each process's reports."""
    queue_messages: int = 1000
    """Each queue's length: 20 s of sound, so a worker that pauses to regroup loses none."""
    batch_messages: int = 128
    """Handled at one go, after which timers and other sockets get their turn."""
    slow_frame_s: float = 0.02
    """A video frame that takes longer than this to reach the hub is filling the link."""
    rest_share: float = 0.3
    """After such a frame, video rests for this share of its time. TCP holds sound back while its last block
    is under way, and without a gap it then waits behind a second frame, which doubles its age."""
    resend_s: float = 0.1
    """Between tries of an unacknowledged command: well over a round trip, well under an action's life."""
    patience_s: float = 3.0
    """A command is given up after this long. The robot, not this, decides whether it has expired."""
    linger_s: float = 0.25
    """On closing, how long the last messages get to leave."""
    max_peers: int = 1024
    """Connections to one hub: about a hundred robots with their brains and monitors."""
    remembered_lanes: int = 4096
    """Pairs of sender and effector whose last command a receiver remembers."""
    complain_s: float = 1.0
    """Refusals are all counted, but reported no more often than this."""


SETTINGS = BusSettings()
