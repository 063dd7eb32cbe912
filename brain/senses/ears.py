"""The swappable front ends to hearing's HMMs. A brain keeps the one that it was born with."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brain.folder import BrainFolder
from brain.senses import mfcc

Features = NDArray[np.float32]

# A pretrained frame is a cepstral frame, which is better at bare vowels, followed by the encoder's.
_CEPSTRAL_SHARE = 0.25
_ENCODED_VARIANCE = 0.38
ENCODED_STEPS = 2


class Judgement(NamedTuple):
    """How the evidence for a word is weighed. docs/benchmarks.md says on what data it was chosen."""

    path: float
    """Between words: the weight of the best path's log-likelihood per frame."""
    contour: float
    """Between words: the weight of the contour's cosine."""
    nearness: float
    """A word's likeness is that cosine, and this times 1 less the contours' distance..."""
    sounds: float
    """...and this for each nat per frame over the sound HMM and the next word. With 0, no sound HMM runs."""
    bars: tuple[float, float, float]
    """The likeness that a word needs, once one teacher has said it one, three and ten times."""
    strangers_bar: float
    """The likeness that it needs once several have taught."""


class Ear(NamedTuple):
    frames: Callable[[Features], Features]
    """From an utterance's samples. Each row starts with a cepstral frame."""
    summarise: Callable[[Features], Features]
    """From its frames, a unit vector."""
    variances: Features
    """Roughly how much each feature varies when one speech sound is repeated."""
    frame_s: float
    redundancy: float
    """How many times the evidence of a cepstral frame one frame appears to hold."""
    judgement: Judgement


BUILTIN_EAR = Ear(
    mfcc.cepstral_frames,
    mfcc.summarise,
    mfcc.VARIANCES_WITHIN_SOUND,
    frame_s=0.01,
    redundancy=1.0,
    judgement=Judgement(
        path=1.0, contour=5.0, nearness=0.5, sounds=0.06, bars=(-0.1, 0.25, 0.25), strangers_bar=-0.2
    ),
)
_PRETRAINED_JUDGEMENT = Judgement(
    path=0.15, contour=8.0, nearness=1.0, sounds=0.0, bars=(0.15, 0.2, 0.35), strangers_bar=-0.25
)


def ear_of(folder: BrainFolder) -> Ear:
    encoder = folder.encoder("hearing")
    return (
        _pretrained_ear(encoder, np.array(folder.senses.speech_centre, np.float32))
        if encoder
        else BUILTIN_EAR
    )


def _pretrained_ear(encoder_path: Path, centre: Features) -> Ear:
    """`centre` is the encoder's mean frame over ordinary speech."""
    from brain.senses.encoders import SpeechEncoder

    encoder = SpeechEncoder(encoder_path)

    def frames(samples: Features) -> Features:
        encoded = encoder.frames(samples) - centre
        encoded /= np.sqrt((encoded * encoded).mean(axis=1, keepdims=True)) + 1e-9
        cepstral = mfcc.cepstral_frames(samples)
        return np.hstack((cepstral[np.arange(len(encoded)) * len(cepstral) // len(encoded)], encoded))

    def summarise(frames: Features) -> Features:
        encoded = (mfcc.step_weights(frames, ENCODED_STEPS) @ frames[:, mfcc.FRAME_SIZE :]).ravel()
        encoded *= (1 - _CEPSTRAL_SHARE) ** 0.5 / (np.linalg.norm(encoded) + 1e-9)
        return np.concatenate((_CEPSTRAL_SHARE**0.5 * mfcc.summarise(frames), encoded), dtype=np.float32)

    variances = np.concatenate(
        (mfcc.VARIANCES_WITHIN_SOUND, np.full(len(centre), _ENCODED_VARIANCE, np.float32))
    )
    return Ear(frames, summarise, variances, 0.02, len(variances) / mfcc.FRAME_SIZE, _PRETRAINED_JUDGEMENT)
