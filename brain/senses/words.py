"""Hearing's HMMs: one left-to-right model per word, and an ergodic model of all speech to measure them by."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from brain.hmm.bank import Bank, Example, Frames, Statistics
from brain.hmm.gaussian import GaussianHMM
from brain.senses.ears import BUILTIN_EAR, Ear
from brain.senses.filing import Filing
from brain.senses.mfcc import CEPSTRA, FRAME_SIZE, clutter_cost, summarise
from brain.senses.posterior import likeliest
from brain.senses.settings import HearingSettings
from brain.senses.synthesis import synthesise
from brain.senses.utterances import PHRASE_S
from brain.store import Store
from protocols.mind import Matrix, Regrouping

# How much more all speech varies than one sound does.
_SPEECH_SPREAD = 3.0
_ONE_VOICE, _MANY_VOICES, _MANY_VOICES_MARGIN = 1.1, 1.45, 6.0
_CHANCE_MARGIN_S = 0.6  # Over a short word, a few odd frames weigh more.
_FEW_RIVALS, _LEAD_SHARE, _LONGEST_LEAD = 3, 0.7, 10.0
# A word within a phrase: the rest costs this many nats a frame, and the word must be this share of its usual
# length at least, and of the phrase at most.
_CARRIER_COST, _SHORTEST_SHARE, _LONGEST_SHARE = 5.0, 0.6, 0.75
# Two summaries whose cosine exceeds this are one recording, played twice.
_SAME_TAKE = 0.97
_RELEARNED_SAMPLES = 500


class WordModels:
    def __init__(self, settings: HearingSettings, ear: Ear, store: Store, seed: int) -> None:
        self._settings, self._ear, self._store = settings, ear, store
        self._bank = self._new_bank()
        for word, parts in store.all("word", tuple[Matrix, Matrix, Matrix, Matrix]).items():
            self._bank.put(word, Statistics(*(part.array for part in parts)))
        self._filing = Filing(store)
        saved = store.get_arrays("sounds")
        self._newborn = partial(
            GaussianHMM, n_components=settings.sound_states, covariance_type="diag", random_state=seed
        )
        self._sounds = GaussianHMM.from_arrays(saved) if saved else self._newborn()
        self._compile()

    def _new_bank(self) -> Bank:
        return Bank(self._ear.variances, self._settings.state_s / self._ear.frame_s)

    def _example(self, frames: Frames) -> Example:
        return Example(frames, clutter_cost(frames) * np.float32(self._ear.redundancy))

    def _compile(self) -> None:
        """Run each kernel once on throw-away models, so that the first word need not wait."""
        frames = np.random.default_rng(0).normal(size=(400, len(self._ear.variances))).astype(np.float32)
        if self._store.writable:
            bank = self._new_bank()
            bank.put(0, bank.estimate([self._example(frames[:20])]))
            bank.log_likelihoods(self._example(frames[:20]))
            GaussianHMM(n_components=self._settings.sound_states).partial_fit(frames).score(frames[:20])
        else:
            self._posterior(frames[:20])

    def recognise(self, frames: Frames, samples: Frames) -> dict[int, float]:
        """The posterior over words. What is missing from 1 is "unknown".

        A phrase that is unknown as a whole is searched for a known word.
        """
        posterior = self._posterior(frames)
        if (
            sum(posterior.values()) > 0.5
            or not self._bank.models
            or len(frames) * self._ear.frame_s < PHRASE_S
        ):
            return posterior
        phrase = Example(frames, np.full(len(frames), _CARRIER_COST * self._ear.redundancy, np.float32))
        word = list(self._bank.models)[int(self._bank.log_likelihoods(phrase).argmax())]
        inside, model = self._bank.locate(phrase, word), self._bank.models[word]
        usual_frames = float(model.frames.sum() / model.visits.max())
        if not _SHORTEST_SHARE * usual_frames < len(inside) < _LONGEST_SHARE * len(frames):
            return posterior
        start, end = (int(frame) * len(samples) // len(frames) for frame in (inside[0], inside[-1] + 1))
        return max(
            posterior, self._posterior(self._ear.frames(samples[start:end])), key=lambda p: sum(p.values())
        )

    def _posterior(self, frames: Frames) -> dict[int, float]:
        if not self._bank.models:
            return {}
        evidence = len(frames) * self._ear.redundancy
        words, per_frame = (
            list(self._bank.models),
            self._bank.log_likelihoods(self._example(frames)) / evidence,
        )
        unknown = self._background(frames) / evidence - self._margin(
            per_frame, len(frames) * self._ear.frame_s
        )
        per_frame = np.append(per_frame, unknown)
        odds = np.exp(self._settings.sharpness * (per_frame - per_frame.max()))
        return likeliest(words, odds[:-1] / odds.sum())

    def _background(self, frames: Frames) -> float:
        """The log-likelihood of speech that is no particular word."""
        # A young sound HMM knows only the words that it is to judge, so a broad inborn model backs it up.
        variances = _SPEECH_SPREAD * self._ear.variances
        inborn = -0.5 * float((frames.var(axis=0) / variances + np.log(2 * np.pi * variances)).sum())
        return max(inborn * len(frames), float(self._sounds.score(frames)))

    def _margin(self, per_frame: NDArray[np.float64], length_s: float) -> float:
        """How far the best word may trail the background and still be taken for heard."""
        best = int(per_frame.argmax())
        examples = float(list(self._bank.models.values())[best].visits.max())
        margin = self._settings.leniency + self._ear.margin + self._ear.doubt / examples**2
        margin += _CHANCE_MARGIN_S / length_s
        # Cepstra vary with the voice, so their variance shows whether a stranger is to be expected.
        variety = float(self._bank.variety[:FRAME_SIZE].mean())
        margin += float(np.interp(variety, (_ONE_VOICE, _MANY_VOICES), (0, _MANY_VOICES_MARGIN)))
        # A badly spoken word still leads its rivals. An untaught one is about as far from several.
        if len(per_frame) > _FEW_RIVALS:
            margin += _LEAD_SHARE * min(per_frame[best] - np.partition(per_frame, -2)[-2], _LONGEST_LEAD)
        else:
            margin += _LEAD_SHARE * _LONGEST_LEAD / 3
        return margin

    def pronounce(self, word: int) -> bytes:
        """Run a word's HMM the other way: each state's mean, for as long as the state usually lasts."""
        model = self._bank.models.get(word)
        if model is None:
            return b""
        stays_s = model.frames.ravel() / model.visits.max() * self._ear.frame_s
        middles_s, times_s = (
            np.cumsum(stays_s) - stays_s / 2,
            np.arange(0, stays_s.sum(), BUILTIN_EAR.frame_s),
        )
        cepstra = [np.interp(times_s, middles_s, means) for means in model.means.T[:CEPSTRA]]
        return synthesise(np.array(cepstra, np.float32).T)

    def apply(self, regrouping: Regrouping) -> None:
        """Learn from the new utterances, and re-estimate each word whose utterances have changed."""
        for sample in regrouping.added:
            self._store.put(
                "frames", sample.id, (sample.features, Matrix.of(summarise(sample.features.array)))
            )
            self._sounds.partial_fit(sample.features.array)
            self._sounds.reset_sequence()
        if regrouping.added:
            self._store.put_arrays("sounds", self._sounds.to_arrays())
        for sample_id in regrouping.dropped:
            self._store.delete("frames", sample_id)
        for word in sorted(self._filing.apply(regrouping)):
            self._estimate(word)

    def relearn_sounds(self) -> None:
        """The sound HMM holds its latest frames as they came, and they may be of a word that is to go."""
        self._sounds = self._newborn()
        self._store.delete("sounds", 0)
        for sample in sorted(self._filing.state_of)[-_RELEARNED_SAMPLES:]:
            if kept := self._store.get("frames", sample, tuple[Matrix, Matrix]):
                self._sounds.partial_fit(kept[0].array).reset_sequence()
        if self._filing.state_of:
            self._store.put_arrays("sounds", self._sounds.to_arrays())

    def _estimate(self, word: int) -> None:
        examples = self._distinct_takes(self._filing.samples_of(word))
        if examples:
            statistics = self._bank.estimate(examples)
            self._bank.put(word, statistics)
            self._store.put("word", word, [Matrix.of(part) for part in statistics])
        else:
            self._bank.put(word, None)
            self._store.delete("word", word)

    def _distinct_takes(self, samples: list[int]) -> list[Example]:
        """A recording that was played twice would make its word look steadier than it is."""
        examples: list[Example] = []
        summaries: list[Frames] = []
        for sample in samples:
            match self._store.get("frames", sample, tuple[Matrix, Matrix]):
                case (frames, summary) if (
                    not summaries or np.dot(summaries, summary.array[0]).max() < _SAME_TAKE
                ):
                    examples.append(self._example(frames.array))
                    summaries.append(summary.array[0])
        return examples
