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
    margin: float
    """In nats per frame, how far a taught word may trail the sound HMM. Coarser features need more."""
    doubt: float
    """More, for a word that was heard only once."""


BUILTIN_EAR = Ear(
    mfcc.cepstral_frames, mfcc.summarise, mfcc.VARIANCES_WITHIN_SOUND, 0.01, 1.0, margin=1.2, doubt=6.0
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
    return Ear(frames, summarise, variances, 0.02, len(variances) / mfcc.FRAME_SIZE, margin=-1.9, doubt=16.0)
