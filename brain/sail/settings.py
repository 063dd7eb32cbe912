"""The associator's tunable numbers."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

Window = Annotated[float, Meta(ge=0, le=30)]
Positive = Annotated[float, Meta(gt=0, le=1e6)]


class SailSettings(msgspec.Struct, frozen=True):
    reward_mode: bool = False
    """Try untaught actions. Off, the robot only ever does what it was taught."""
    voice: Literal["remembered", "generated"] = "remembered"
    """A recording sounds like the teacher. What the word's HMM generates sounds like a robot."""
    impose_window_s: Window = 3.0
    """An imposed action belongs to an utterance that ended at most this long before."""
    reward_window_s: Window = 3.0
    """A reward belongs to an action at most this old: a teacher takes a second or two to react."""
    context_s: Window = 1.2
    """Utterances closer than this can be one command. A word that may go on is obeyed this much later."""
    expiry_s: Window = 2.0
    """An action that reaches the robot later than this would only startle the teacher."""
    levels: Annotated[int, Meta(ge=1, le=4)] = 3
    """The most levels. Each remembers one more utterance; 1 is level 0 alone."""
    level_age_s: Annotated[float, Meta(ge=0, le=1e9)] = 5.0
    """Maturation: level n may act from n times this virtual age..."""
    level_lessons: Annotated[int, Meta(ge=0, le=10**6)] = 2
    """...and once it has had this many lessons that reach n utterances back."""
    tolerance: Positive = 2.7
    """How many times the usual squared distance between lessons of one action still counts as near.
    Lower refuses more untaught words, and more strangers' commands with them."""
    max_states: Annotated[int, Meta(ge=16, le=10**6)] = 4000
    """Of each level's memory: room for some hundreds of commands, in a few megabytes."""
    max_clusters: Annotated[int, Meta(ge=1, le=10**5)] = 512
    """Of each sensor."""
    cluster_radius: Annotated[float, Meta(ge=0, le=1)] = 0.2
    """Inputs this close are one centroid: well under the distance between two words or two faces."""
