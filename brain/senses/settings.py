"""The senses' tunable numbers."""

from typing import Annotated

import msgspec
from msgspec import Meta

Positive = Annotated[float, Meta(gt=0, le=1e6)]
Fraction = Annotated[float, Meta(gt=0, lt=1)]
Count = Annotated[int, Meta(ge=1, le=1000)]


class HearingSettings(msgspec.Struct, frozen=True):
    pause_s: Annotated[float, Meta(ge=0.05, le=2)] = 0.2
    """Silence that ends an utterance: longer than the closure before a "t", yet brisk to answer."""
    longest_s: Annotated[float, Meta(ge=0.5, le=10)] = 6.0
    """Sound that goes on for longer is cut here, so that an utterance always ends."""
    above_floor_db: Positive = 6.0
    """Steady noise stays within this of its mean."""
    below_peak_db: Positive = 35.0
    """Weak consonants lie within this of the vowel; breath and echo lie further down."""
    masked_db: Positive = 20.0
    """A sound this much weaker than the word beside it is breath, echo or someone else."""
    masking_s: Annotated[float, Meta(ge=0, le=10)] = 0.6
    """For how long after a word that holds."""
    microphones_apart_m: Annotated[float, Meta(ge=0.01, le=1)] = 0.18
    """A human head's width."""
    head_between: bool = True
    """Sound takes the long way round a head or a body. False for two microphones in the open."""
    sound_states: Count = 16
    """States of the ergodic sound HMM: about one for each broad class of speech sound."""
    state_s: Annotated[float, Meta(ge=0.02, le=0.2)] = 0.03
    """The length of a state. Word HMMs that are finer than a phoneme carry over better to another voice."""
    sharpness: Positive = 4.0
    """Frames overlap and are far from independent, so a word counts as this many of them."""
    leniency: Annotated[float, Meta(ge=-1000, le=1000)] = 0.0
    """Higher takes more badly spoken words for known, and more untaught ones with them."""


class SightSettings(msgspec.Struct, frozen=True):
    least_contrast: Positive = 7.0
    """In weighted CIELAB. Sensor noise and uneven light on a plain wall stay below it."""
    least_area: Fraction = 0.004
    """Of the frame. Anything smaller has too few pixels to be told apart."""
    settle_s: Positive = 30.0
    """A thing that lies still for this long, with no key held, joins the background."""
    looks_per_s: Positive = 5.0
    """As in lessons from files. Decoding is most of the work, so frames in between repeat the last look."""
    sharpness: Positive = 16.0
    """A view twice as far, in squared distance, is 2 to this power less likely."""
    flicker: Fraction = 0.03
    """The share of video frames that show something else altogether: glare, blur or a passing hand."""
    inborn_stickiness: Annotated[float, Meta(ge=0, lt=1)] = 0.9
    """Before it has watched any video, how sure a newborn is that a thing stays from frame to frame."""
    unknown_spread: Positive = 1.05
    """A view further than this from a thing's views, relative to their spread, is not that thing."""


class TouchSettings(msgspec.Struct, frozen=True):
    spread: Positive = 0.15
    """Of each reading within one state. Switches read 0 or 1, and joints -1 to 1."""
    most_states: Count = 256
    """Past this, the least visited state makes way."""


class EncoderSettings(msgspec.Struct, frozen=True):
    """For pretrained senses, at birth alone."""

    weights: str = ""
    """A folder that holds the published weights, in place of a download."""
    hearing: str = ""
    """An ONNX file, in place of Whisper."""
    sight: str = ""
    """An ONNX file, in place of DINOv2."""
