"""An ergodic HMM of all the speech that was taught: what a word must beat to be heard."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from brain.hmm.bank import Frames
from brain.hmm.gaussian import GaussianHMM
from brain.store import Store

# How much more all speech varies than one sound does.
_SPEECH_SPREAD = 3.0


class SoundModel:
    def __init__(self, states: int, variances: Frames, store: Store, seed: int) -> None:
        self._store, self._variances = store, _SPEECH_SPREAD * variances
        self._newborn = partial(GaussianHMM, n_components=states, covariance_type="diag", random_state=seed)
        saved = store.get_arrays("sounds")
        self._hmm = GaussianHMM.from_arrays(saved) if saved else self._newborn()
        if store.writable:  # Compiles before the first lesson.
            frames = np.random.default_rng(0).normal(size=(400, len(variances))).astype(np.float32)
            self._newborn().partial_fit(frames).score(frames[:20])

    def log_likelihood(self, frames: Frames) -> float:
        # A young sound HMM knows only the words that it is to judge, so a broad inborn model backs it up.
        inborn = frames.var(axis=0) / self._variances + np.log(2 * np.pi * self._variances)
        return max(-0.5 * float(inborn.sum()) * len(frames), float(self._hmm.score(frames)))

    def learn(self, utterances: Iterable[Frames]) -> None:
        learned = False
        for frames in utterances:
            self._hmm.partial_fit(frames).reset_sequence()
            learned = True
        if learned:
            self._store.put_arrays("sounds", self._hmm.to_arrays())

    def forget(self) -> None:
        self._hmm = self._newborn()
