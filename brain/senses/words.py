"""Hearing's HMMs: a left-to-right model of each word, and the judgement of which was said, if any."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from brain.hmm.bank import Bank, Example, Frames, Statistics
from brain.senses.contours import Contours
from brain.senses.ears import BUILTIN_EAR, Ear
from brain.senses.filing import Filing
from brain.senses.mfcc import CEPSTRA, clutter_cost, summarise
from brain.senses.nuisance import REFIT_GROWTH
from brain.senses.posterior import likeliest
from brain.senses.settings import HearingSettings
from brain.senses.sounds import SoundModel
from brain.senses.synthesis import synthesise
from brain.senses.utterances import PHRASE_S
from brain.store import Store
from protocols.mind import Matrix, Regrouping

_MOST_CANDIDATES, _MOST_WITHIN_PHRASE = 16, 64  # Only the words with the likest contours are run.
_LONGEST_LEAD, _LEAD_OF_FEW, _FEW_RIVALS = 10.0, 3.0, 3
_ONE_VOICE, _SEVERAL_VOICES = 0.18, 0.28  # Spreads of timbre.
_TAKES = (1, 3, 10)  # At which the ear's bars hold.
_COSINE_PER_NAT = 0.02  # The unit of `leniency`.
_NATS_PER_COSINE = 40.0  # How fast the odds of "unknown" rise below the bar.
# A word within a phrase: the rest costs this many nats a frame, and the word must be this share of its usual
# length at least, and of the phrase at most.
_CARRIER_COST, _SHORTEST_SHARE, _LONGEST_SHARE = 5.0, 0.6, 0.75
_PHRASE_LENGTHS = 2.0  # A take that is this many times as long as its word's shorter ones holds other words.
# Two summaries whose cosine exceeds this are one recording, played twice.
_SAME_TAKE = 0.97
_RELEARNED_SAMPLES, _NUISANCE_SAMPLES, _NUISANCE_WORDS = 500, 300, 60


class _Verdict(NamedTuple):
    word: int
    likeness: float
    posterior: dict[int, float]


class WordModels:
    def __init__(self, settings: HearingSettings, ear: Ear, store: Store, seed: int) -> None:
        self._settings, self._ear, self._store = settings, ear, store
        self._bank = self._new_bank()
        for word, parts in store.all("word", tuple[Matrix, Matrix, Matrix, Matrix]).items():
            self._bank.put(word, Statistics(*(part.array for part in parts)))
        self._filing = Filing(store)
        self._contours = Contours(ear.variances, store, self._bank.models)
        self._sounds = (
            SoundModel(settings.sound_states, ear.variances, store, seed) if ear.judgement.sounds else None
        )
        self._added_since_fit = store.get("added since fit", 0, int) or 0
        self._compile()

    def _new_bank(self) -> Bank:
        return Bank(self._ear.variances, self._settings.state_s / self._ear.frame_s)

    def _example(self, frames: Frames) -> Example:
        return Example(frames, clutter_cost(frames) * np.float32(self._ear.redundancy))

    def _compile(self) -> None:
        """Run each kernel once on throw-away models, so that the first word need not wait."""
        frames = np.random.default_rng(0).normal(size=(20, len(self._ear.variances))).astype(np.float32)
        if self._store.writable:
            bank = self._new_bank()
            bank.put(0, bank.estimate([self._example(frames)]))
            bank.log_likelihoods(self._example(frames), [0])
        if self._bank.models:
            self._judge(frames, 0.0)

    def recognise(self, frames: Frames, samples: Frames, drowned: float = 0.0) -> dict[int, float]:
        """The posterior over words. What is missing from 1 is "unknown".

        A phrase is searched for a known word, unless it is itself a word that was heard more than once.
        """
        if not self._bank.models:
            return {}
        whole = self._judge(frames, drowned)
        known = sum(whole.posterior.values()) > 0.5
        if len(frames) * self._ear.frame_s < PHRASE_S or (known and self._contours.takes(whole.word) > 1):
            return whole.posterior
        likest = self._likest(self._contours.compare(frames)[0], _MOST_WITHIN_PHRASE)
        words = [word for word in likest.values() if not (known and self._contours.takes(word) == 1)]
        if not (words and (inside := self._word_within(frames, words))):
            return whole.posterior
        start, end = (frame * len(samples) // len(frames) for frame in inside)
        part = self._judge(self._ear.frames(samples[start:end]), drowned)
        return (part if not known or part.likeness > whole.likeness else whole).posterior

    def _likest(self, cosines: Frames, most: int) -> dict[int, int]:
        """Words by their row."""
        return {row: self._contours.ids[row] for row in sorted(np.argsort(-cosines)[:most].tolist())}

    def _word_within(self, frames: Frames, words: list[int]) -> tuple[int, int] | None:
        phrase = Example(frames, np.full(len(frames), _CARRIER_COST * self._ear.redundancy, np.float32))
        word, inside = self._bank.locate(phrase, words)
        model = self._bank.models[word]
        usual_frames = float(model.frames.sum() / model.visits.max())
        fits = _SHORTEST_SHARE * usual_frames < len(inside) < _LONGEST_SHARE * len(frames)
        return (int(inside[0]), int(inside[-1]) + 1) if fits else None

    def _judge(self, frames: Frames, drowned: float) -> _Verdict:
        judgement, (cosines, distances) = self._ear.judgement, self._contours.compare(frames)
        likest = self._likest(cosines, _MOST_CANDIDATES)
        words, cosines, distances = list(likest.values()), cosines[list(likest)], distances[list(likest)]
        evidence = len(frames) * self._ear.redundancy
        paths = self._bank.log_likelihoods(self._example(frames), words) / evidence
        scores = judgement.path * paths + judgement.contour * cosines
        best = int(scores.argmax())
        likeness = float(cosines[best] + judgement.nearness * (1 - distances[best]))
        likeness += _COSINE_PER_NAT * self._settings.leniency
        if self._sounds:
            # A badly spoken word still leads its rivals. An untaught one is about as far from several.
            lead = paths[best] - np.delete(paths, best).max() if len(words) > _FEW_RIVALS else _LEAD_OF_FEW
            over_sounds = paths[best] - self._sounds.log_likelihood(frames) / evidence
            likeness += judgement.sounds * (over_sounds + min(lead, _LONGEST_LEAD))
        known = 0.5 + 0.5 * np.tanh(_NATS_PER_COSINE * (likeness - self._bar(words[best], drowned)) / 2)
        odds = np.exp(self._settings.sharpness * (scores - scores[best]))
        return _Verdict(words[best], float(likeness), likeliest(words, known * odds / odds.sum()))

    def _bar(self, word: int, drowned: float) -> float:
        """A brain that has heard one voice expects it again. After several, or in noise, it expects less."""
        judgement = self._ear.judgement
        own = float(np.interp(self._contours.takes(word), _TAKES, judgement.bars))
        voices = float(np.interp(self._contours.timbre_spread, (_ONE_VOICE, _SEVERAL_VOICES), (0, 1)))
        return own + max(voices, drowned) * (judgement.strangers_bar - own)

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
        if self._sounds:
            self._sounds.learn(sample.features.array for sample in regrouping.added)
        for sample_id in regrouping.dropped:
            self._store.delete("frames", sample_id)
        for word in sorted(self._filing.apply(regrouping)):
            self._estimate(word)
        self._added_since_fit += len(regrouping.added)
        if self._added_since_fit > REFIT_GROWTH * len(self._filing.state_of):
            self._fit_nuisance()
        self._store.put("added since fit", 0, self._added_since_fit)

    def relearn_sounds(self) -> None:
        """What was learned of speech in general holds traces of every word, and one of them is to go."""
        self._fit_nuisance()
        self._store.delete("sounds", 0)
        if self._sounds:
            self._sounds.forget()
            latest = sorted(self._filing.state_of)[-_RELEARNED_SAMPLES:]
            self._sounds.learn(frames.array for frames, _ in self._kept(latest))

    def _fit_nuisance(self) -> None:
        words = sorted(self._bank.models, key=lambda word: (-self._contours.takes(word), word))
        words = words[:_NUISANCE_WORDS]
        self._contours.fit_nuisance(
            self._distinct_takes(self._filing.samples_of(word)[-_NUISANCE_SAMPLES // len(words) :])
            for word in words
        )
        self._added_since_fit = 0

    def _estimate(self, word: int) -> None:
        if takes := self._without_phrases(self._distinct_takes(self._filing.samples_of(word))):
            statistics = self._bank.estimate([self._example(frames) for frames in takes])
            self._bank.put(word, statistics)
            self._contours.put(word, statistics, takes)
            self._store.put("word", word, [Matrix.of(part) for part in statistics])
        else:
            self._bank.put(word, None)
            self._contours.discard(word)
            self._store.delete("word", word)

    def _without_phrases(self, takes: list[Frames]) -> list[Frames]:
        """Once the name has been cut from some phrases, those that are still whole would only blur it."""
        lengths = sorted(len(frames) for frames in takes) or [0]
        longest = max(PHRASE_S / self._ear.frame_s, _PHRASE_LENGTHS * lengths[len(lengths) // 5])
        return [frames for frames in takes if len(frames) <= longest]

    def _kept(self, samples: list[int]) -> Iterator[tuple[Matrix, Matrix]]:
        """Each sample's frames and cepstral summary."""
        return filter(None, (self._store.get("frames", sample, tuple[Matrix, Matrix]) for sample in samples))

    def _distinct_takes(self, samples: list[int]) -> list[Frames]:
        """A recording that was played twice would make its word look steadier than it is."""
        kept = list(self._kept(samples))
        summaries = np.array([summary.array[0] for _, summary in kept], ndmin=2)
        repeated = np.tril(summaries @ summaries.T >= _SAME_TAKE, -1).any(axis=1)
        return [frames.array for (frames, _), again in zip(kept, repeated, strict=False) if not again]
