"""The hearing worker: sound in, utterances out."""

from collections import deque
from typing import ClassVar

import numpy as np

from brain.folder import BrainFolder
from brain.senses.direction import Locator
from brain.senses.ears import ear_of
from brain.senses.utterances import Clip, UtteranceDetector, loud_pcm
from brain.senses.voice import could_be_speech
from brain.senses.words import WordModels
from brain.workers.follower import Follower
from protocols.base import AUDIO_RATE_HZ, Key, Message
from protocols.mind import Listening, Matrix, Pronounce, Pronunciation, Revision, Taken, Utterance
from protocols.robot import Audio
from protocols.runner import SenseLost, Tick

_MOST_UNTAKEN = 64
_RESEND_S = 2.0
# A block that starts further than this from the end of the last has lost sound before it.
_GAP_S = 0.03


class HearingWorker:
    takes: ClassVar[tuple[type[Message], ...]] = (Audio, Taken, Revision, Pronounce, Tick, SenseLost)

    def __init__(self, folder: BrainFolder, *, learning: bool) -> None:
        self._settings = folder.settings.hearing
        self._store = folder.store("hearing", writable=learning)
        self._ear = ear_of(folder)
        self._words = WordModels(self._settings, self._ear, self._store, folder.seed)
        self._follower = Follower("hearing", self._store, self._apply)
        self._detector = UtteranceDetector(self._settings)
        self._boot, self._start_s, self._end_s, self._quiet_since_s = -1, 0.0, 0.0, 0.0
        self._locator = Locator(self._settings)
        self._broken_at_s = -np.inf
        self._held: deque[tuple[float, float, Key]] = deque(maxlen=2000)
        self._untaken: dict[tuple[int, float], tuple[Utterance, float | None]] = {}
        UtteranceDetector(self._settings).feed(np.zeros(0, np.float32))  # Compiles before the first word.

    def handle(self, message: Message) -> list[Message]:
        match message:
            case Audio():
                return self._hear(message)
            case Taken():
                self._untaken.pop((message.boot, message.t_s), None)
            case Revision():
                return self._follower.handle(message)
            case Pronounce():
                return [Pronunciation(word=message.word, pcm=self._words.pronounce(message.word))]
            case Tick():
                return self._follower.handle(message) + self._overdue(message.now_s)
            case SenseLost(sense="hearing"):
                return self._percepts(self._detector.finish())
        return []

    def close(self) -> None:
        self._store.close()

    def _apply(self, revision: Revision) -> None:
        if "hearing" in revision.senses:
            self._words.apply(revision.senses["hearing"])
        if revision.scrub:
            self._words.relearn_sounds()

    def _hear(self, audio: Audio) -> list[Message]:
        out: list[Message] = []
        lost = audio.boot != self._boot or abs(audio.t_s - self._end_s) > _GAP_S
        if lost or audio.cut or audio.playback:
            # A recording that ends is whole. A word broken by lost sound, or by the robot's voice, is not.
            if audio.cut and not lost:
                out += self._percepts(self._detector.finish())
            if audio.playback or (audio.boot == self._boot and self._detector.sounding):
                self._broken_at_s = audio.end_s if audio.playback else audio.t_s
            if audio.boot != self._boot:
                self._broken_at_s = -np.inf
                self._held.clear()
                self._quiet_since_s = audio.t_s
            self._boot, self._start_s = audio.boot, audio.t_s
            self._detector, self._locator = UtteranceDetector(self._settings), Locator(self._settings)
        self._end_s = audio.end_s
        if audio.playback:
            self._start_s = audio.end_s
        else:
            if audio.key:
                self._held.append((audio.t_s, audio.end_s, audio.key))
            samples = np.frombuffer(audio.pcm, "<i2").reshape(-1, audio.channels)
            self._locator.feed(samples)
            mono = samples @ np.full(audio.channels, 1 / 32768 / audio.channels, np.float32)
            # Stamps and samples drift apart over hours, so the stream's start follows the newest stamp.
            self._start_s = audio.t_s - self._detector.samples_fed / AUDIO_RATE_HZ
            out += self._percepts(self._detector.feed(mono))
        if self._detector.sounding or audio.playback:
            self._quiet_since_s = audio.end_s
        level_db = min(self._detector.level_db, 10.0)
        mark = Listening(
            boot=audio.boot, t_s=audio.end_s, quiet_since_s=self._quiet_since_s, level_db=level_db
        )
        return [*out, mark]

    def _percepts(self, clips: list[Clip]) -> list[Message]:
        utterances: list[Message] = []
        for clip in clips:
            t_s = max(0.0, self._start_s + clip.start / AUDIO_RATE_HZ)
            if abs(t_s - self._broken_at_s) < _GAP_S:
                continue  # The rest of a word whose start was lost.
            end_s = t_s + len(clip.samples) / AUDIO_RATE_HZ
            key = self._key_during(t_s, end_s)
            frames = self._ear.frames(clip.samples)
            utterance = Utterance(
                boot=self._boot,
                t_s=t_s,
                end_s=end_s,
                key=key,
                states=self._words.recognise(frames, clip.samples),
                summary=Matrix.of(self._ear.summarise(frames)),
                frames=Matrix.of(frames),
                pcm=loud_pcm(clip.samples),
                voiced_s=clip.voiced_s if key or could_be_speech(clip.samples) else 0.0,
                direction_deg=self._locator.direction_deg(clip.start, clip.start + len(clip.samples)),
            )
            utterances.append(utterance)
            self._untaken[self._boot, t_s] = utterance, None
            if len(self._untaken) > _MOST_UNTAKEN:
                del self._untaken[next(iter(self._untaken))]
        return utterances

    def _key_during(self, t_s: float, end_s: float) -> Key:
        """People press late and let go early, so any overlap counts. Asking must never teach."""
        keys = {key for first_s, last_s, key in self._held if first_s < end_s - 1e-6 and last_s > t_s + 1e-6}
        return "ask" if "ask" in keys else "teach" if keys else ""

    def _overdue(self, now_s: float) -> list[Message]:
        overdue: list[Message] = []
        for key, (utterance, sent_s) in self._untaken.items():
            if sent_s is None or abs(now_s - sent_s) >= _RESEND_S:
                self._untaken[key] = utterance, now_s
                overdue += [] if sent_s is None else [utterance]
        return overdue
