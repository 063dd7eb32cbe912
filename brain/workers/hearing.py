"""The hearing worker: sound in, utterances out."""

from collections import deque
from typing import ClassVar

import numpy as np
from msgspec.structs import replace

from brain.folder import BrainFolder
from brain.senses.direction import Locator
from brain.senses.ears import ear_of
from brain.senses.utterances import Clip, UtteranceDetector, loud_pcm
from brain.senses.voice import could_be_speech
from brain.senses.words import WordModels
from brain.workers.follower import Follower
from protocols.base import AUDIO_RATE_HZ, Key, Message
from protocols.mind import Draft, Listening, Matrix, Pronounce, Pronunciation, Revision, Taken, Utterance
from protocols.robot import Audio
from protocols.runner import SenseLost, Tick

_MOST_UNTAKEN = 64
_MOST_POSTPONED = 64  # Any more are sent again.
_RESEND_S = 2.0
# A block that starts further than this from the end of the last has lost sound before it.
_GAP_S = 0.03
_GATHERED_S, _MOST_GATHERED = 0.1, 20
_JITTER_S = 0.001  # So little that the most blocks together stay within the gap.
_DOWNMIX = {channels: np.full(channels, 1 / 32768 / channels, np.float32) for channels in (1, 2)}


class HearingWorker:
    """A word is scored in the pause that may end it, so that nothing is left to do when the pause is over."""

    takes: ClassVar[tuple[type[Message], ...]] = (Audio, Taken, Revision, Pronounce, Tick, SenseLost)

    def __init__(self, folder: BrainFolder, *, learning: bool) -> None:
        self._settings = folder.settings.hearing
        self.store = folder.store("hearing", writable=learning)
        self._ear = ear_of(folder)
        self._words = WordModels(self._settings, self._ear, self.store, folder.seed)
        self._follower = Follower("hearing", self.store, self._apply)
        self._detector = UtteranceDetector(self._settings)
        self._boot, self._start_s, self._end_s, self._quiet_since_s = -1, 0.0, 0.0, 0.0
        self._locator = Locator(self._settings)
        self._broken_at_s = -np.inf
        self._held: deque[tuple[float, float, Key]] = deque(maxlen=2000)
        self._untaken: dict[tuple[int, float], tuple[Utterance, float | None]] = {}
        self._drafts: dict[tuple[int, int], Utterance] = {}
        self._postponed: deque[Revision] = deque(maxlen=_MOST_POSTPONED)
        self._gathered: list[Audio] = []
        UtteranceDetector(self._settings).feed(np.zeros(0, np.float32))  # Compiles before the first word.

    def handle(self, message: Message) -> list[Message]:
        """Learning takes tens of milliseconds, so it waits for the end of a pause that may end a command."""
        out = self._answer(message)
        if self._postponed and not (self._detector.pausing or any(isinstance(x, Utterance) for x in out)):
            while self._postponed:
                out += self._follower.handle(self._postponed.popleft())
        return out

    def _answer(self, message: Message) -> list[Message]:
        match message:
            case Audio():
                return self._gather(message)
            case Taken():
                self._untaken.pop((message.boot, message.t_s), None)
            case Revision():
                self._postponed.append(message)
            case Pronounce():
                return [Pronunciation(word=message.word, pcm=self._words.pronounce(message.word))]
            case Tick():
                return self._follower.handle(message) + self._overdue(message.now_s)
            case SenseLost(sense="hearing"):
                # A mark would have the others wait for hearing again.
                last = [each for each in self._flush() if isinstance(each, Utterance)]
                return [*last, *self._percepts(self._detector.finish())]
        return []

    def close(self) -> None:
        self.store.close()

    def _apply(self, revision: Revision) -> None:
        if "hearing" in revision.senses:
            self._words.apply(revision.senses["hearing"])
        if revision.scrub:
            self._words.relearn_sounds()

    def _gather(self, audio: Audio) -> list[Message]:
        """Small blocks cost as much as large ones, so they are joined while no word can end within them."""
        out = self._flush() if self._gathered and not _continues(self._gathered[-1], audio) else []
        self._gathered.append(audio)
        wait_s = min(_GATHERED_S, self._detector.leisure_s) - _JITTER_S
        due = (
            audio.cut
            or audio.end_s - self._gathered[0].t_s >= wait_s
            or len(self._gathered) >= _MOST_GATHERED
        )
        return out + self._flush() if due else out

    def _flush(self) -> list[Message]:
        blocks, self._gathered = self._gathered, []
        return self._hear(replace(blocks[0], pcm=b"".join([each.pcm for each in blocks]))) if blocks else []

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
            self._drafts.clear()
            self._detector, self._locator = UtteranceDetector(self._settings), Locator(self._settings)
        self._end_s = audio.end_s
        if audio.playback:
            self._start_s = audio.end_s
        else:
            if audio.key:
                self._held.append((audio.t_s, audio.end_s, audio.key))
            samples = np.frombuffer(audio.pcm, "<i2").reshape(-1, audio.channels)
            self._locator.feed(samples)
            mono = samples.astype(np.float32).dot(_DOWNMIX[audio.channels])
            # Stamps and samples drift apart over hours, so the stream's start follows the newest stamp.
            self._start_s = audio.t_s - self._detector.samples_fed / AUDIO_RATE_HZ
            out += self._percepts(self._detector.feed(mono))
            out += self._draft(self._detector.foresee())
        if self._detector.sounding or audio.playback:
            self._quiet_since_s = audio.end_s
        level_db = min(self._detector.level_db, 10.0)
        mark = Listening(
            boot=audio.boot, t_s=audio.end_s, quiet_since_s=self._quiet_since_s, level_db=level_db
        )
        return [*out, mark]

    def _draft(self, clips: list[Clip]) -> list[Message]:
        drafts: list[Message] = []
        for clip in clips:
            if clip.span not in self._drafts and (utterance := self._utterance(clip)):
                self._drafts[clip.span] = utterance
                drafts.append(Draft(utterance=utterance))
        return drafts

    def _percepts(self, clips: list[Clip]) -> list[Message]:
        utterances: list[Message] = []
        for clip in clips:
            if utterance := self._drafts.get(clip.span) or self._utterance(clip):
                utterances.append(utterance)
                self._untaken[self._boot, utterance.t_s] = utterance, None
                if len(self._untaken) > _MOST_UNTAKEN:
                    del self._untaken[next(iter(self._untaken))]
        if not self._detector.pausing:
            self._drafts.clear()
        return utterances

    def _utterance(self, clip: Clip) -> Utterance | None:
        t_s = max(0.0, self._start_s + clip.start / AUDIO_RATE_HZ)
        if abs(t_s - self._broken_at_s) < _GAP_S:
            return None  # The rest of a word whose start was lost.
        end_s = t_s + len(clip.samples) / AUDIO_RATE_HZ
        key = self._key_during(t_s, end_s)
        frames = self._ear.frames(clip.with_edges)
        return Utterance(
            boot=self._boot,
            t_s=t_s,
            end_s=end_s,
            key=key,
            states=self._words.recognise(frames, clip.with_edges, clip.drowned),
            summary=Matrix.of(self._ear.summarise(frames)),
            frames=Matrix.of(frames),
            pcm=loud_pcm(clip.samples),
            voiced_s=clip.voiced_s if key or could_be_speech(clip.samples) else 0.0,
            direction_deg=self._locator.direction_deg(*clip.span),
        )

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


def _continues(last: Audio, audio: Audio) -> bool:
    alike = (last.boot, last.channels, last.key, last.playback) == (
        audio.boot,
        audio.channels,
        audio.key,
        audio.playback,
    )
    return alike and not audio.cut and abs(audio.t_s - last.end_s) < _JITTER_S
