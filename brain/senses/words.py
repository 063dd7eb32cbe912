"""Hearing's HMMs: one left-to-right model per word, and an ergodic model of all speech to measure them by."""

from collections import defaultdict

import numpy as np

from brain.hmm.bank import Bank, Frames, Statistics
from brain.hmm.gaussian import GaussianHMM
from brain.senses.mfcc import FRAME_SIZE, VARIANCES_WITHIN_SOUND
from brain.senses.posterior import likeliest
from brain.senses.settings import HearingSettings
from brain.store import Store
from protocols.mind import Matrix, Regrouping

# Until the sound HMM has heard this much, it knows little but the words that it is to judge.
_SOUND_WARM_UP_FRAMES = 400
# How much more all speech varies than one sound does.
_SPEECH_SPREAD = 3.0


class WordModels:
    def __init__(self, settings: HearingSettings, store: Store, seed: int) -> None:
        self._settings, self._store = settings, store
        self._bank = Bank(VARIANCES_WITHIN_SOUND, settings.frames_per_state)
        for word, parts in store.all("word", tuple[Matrix, Matrix, Matrix, Matrix]).items():
            self._bank.put(word, Statistics(*(part.array for part in parts)))
        self._word_of = store.all("word of", int)
        self._samples_of: dict[int, set[int]] = defaultdict(set)
        for sample, word in self._word_of.items():
            self._samples_of[word].add(sample)
        saved = store.get_arrays("sounds")
        newborn = GaussianHMM(n_components=settings.sound_states, covariance_type="diag", random_state=seed)
        self._sounds = GaussianHMM.from_arrays(saved) if saved else newborn
        self._frames_heard = store.get("frames heard", 0, int) or 0
        self._compile()

    def _compile(self) -> None:
        """Run each kernel once on throw-away models, so that the first word need not wait."""
        frames = np.random.default_rng(0).normal(size=(_SOUND_WARM_UP_FRAMES, FRAME_SIZE)).astype(np.float32)
        if self._store.writable:
            bank = Bank(VARIANCES_WITHIN_SOUND, self._settings.frames_per_state)
            bank.put(0, bank.estimate([frames[:20]]))
            bank.log_likelihoods(frames[:20])
            GaussianHMM(n_components=self._settings.sound_states).partial_fit(frames).score(frames[:20])
        else:
            self.recognise(frames[:20])

    def recognise(self, frames: Frames) -> dict[int, float]:
        """The posterior over words. What is missing from 1 is "unknown"."""
        if not self._bank.models:
            return {}
        unknown = self._background(frames) - self._settings.unknown_margin
        per_frame = np.append(self._bank.log_likelihoods(frames) / len(frames), unknown)
        odds = np.exp(self._settings.sharpness * (per_frame - per_frame.max()))
        return likeliest(list(self._bank.models), odds[:-1] / odds.sum())

    def _background(self, frames: Frames) -> float:
        """The log-likelihood per frame of speech that is no particular word."""
        variances = _SPEECH_SPREAD * VARIANCES_WITHIN_SOUND
        inborn = -0.5 * float((frames.var(axis=0) / variances + np.log(2 * np.pi * variances)).sum())
        if self._frames_heard < _SOUND_WARM_UP_FRAMES:
            return inborn
        return float(self._sounds.score(frames)) / len(frames)

    def apply(self, regrouping: Regrouping) -> None:
        """Learn from the new utterances, and re-estimate each word whose utterances have changed."""
        frames_of = {sample.id: sample.features.array for sample in regrouping.added}
        for sample in regrouping.added:
            self._store.put("frames", sample.id, sample.features)
            self._sounds.partial_fit(frames_of[sample.id])
            self._sounds.reset_sequence()
            self._frames_heard += len(frames_of[sample.id])
        if regrouping.added:
            self._store.put_arrays("sounds", self._sounds.to_arrays())
            self._store.put("frames heard", 0, self._frames_heard)
        changed = set(regrouping.states.values())
        for sample_id in (*regrouping.states, *regrouping.dropped):
            if (word := self._word_of.pop(sample_id, None)) is not None:
                self._samples_of[word].discard(sample_id)
                changed.add(word)
        for sample_id, word in regrouping.states.items():
            self._word_of[sample_id] = word
            self._samples_of[word].add(sample_id)
            self._store.put("word of", sample_id, word)
        for sample_id in regrouping.dropped:
            self._store.delete("word of", sample_id)
            self._store.delete("frames", sample_id)
        for word in sorted(changed):
            self._estimate(word)

    def _estimate(self, word: int) -> None:
        stored = (self._store.get("frames", sample, Matrix) for sample in sorted(self._samples_of[word]))
        examples = [frames.array for frames in stored if frames]
        if examples:
            statistics = self._bank.estimate(examples)
            self._bank.put(word, statistics)
            self._store.put("word", word, [Matrix.of(part) for part in statistics])
        else:
            del self._samples_of[word]
            self._bank.put(word, None)
            self._store.delete("word", word)
