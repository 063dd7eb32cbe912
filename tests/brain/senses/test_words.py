from contextlib import closing

import numpy as np
import pytest

from benchmarks.picking import utterance
from brain.senses.ears import BUILTIN_EAR
from brain.senses.settings import HearingSettings
from brain.senses.words import WordModels
from brain.store import Store
from protocols.mind import Matrix, Regrouping, Sample

TAUGHT, UNTAUGHT = ("one", "two", "three", "four", "six", "seven"), ("zero", "five", "eight", "nine")


class Listener:
    def __init__(self, data, path):
        self._data, self.store = data, Store(path, writable=True)
        self.words = WordModels(HearingSettings(), BUILTIN_EAR, self.store, seed=0)

    def _sound(self, word, speaker, take):
        return utterance(self._data / "digits" / word / f"{speaker}_{take:02}.wav")

    def teach(self, speakers):
        lessons = [(word, speaker, take) for take in range(8) for speaker in speakers for word in TAUGHT]
        with self.store.transaction():
            for id_, lesson in enumerate(lessons):
                added = [Sample(id_, Matrix.of(BUILTIN_EAR.frames(self._sound(*lesson))))]
                self.words.apply(Regrouping(added=added, states={id_: TAUGHT.index(lesson[0])}))

    def hear(self, words, speaker):
        sounds = [(word, self._sound(word, speaker, take)) for word in words for take in range(15, 25)]
        return [(word, self.words.recognise(BUILTIN_EAR.frames(sound), sound)) for word, sound in sounds]

    def share_right(self, speaker):
        return np.mean([heard.get(TAUGHT.index(word), 0) > 0.5 for word, heard in self.hear(TAUGHT, speaker)])


@pytest.fixture
def listener(data, tmp_path):
    listener = Listener(data, tmp_path / "hearing.sqlite")
    yield listener
    listener.store.close()


def test_one_teachers_words_are_known_and_many_others_are_not(listener):
    listener.teach(["jackson"])
    assert listener.share_right("jackson") > 0.95
    assert np.mean([sum(heard.values()) < 0.5 for _, heard in listener.hear(UNTAUGHT, "jackson")]) > 0.4


def test_after_several_teachers_a_stranger_is_understood(listener):
    listener.teach(["jackson", "nicolas", "theo"])
    assert listener.share_right("george") > 0.75


def test_a_brain_that_is_opened_again_hears_the_same(listener, data, tmp_path):
    listener.teach(["george", "jackson"])
    before = listener.hear(TAUGHT + UNTAUGHT, "theo")
    listener.store.close()
    with closing(Store(tmp_path / "hearing.sqlite", writable=False)) as store:
        listener.words = WordModels(HearingSettings(), BUILTIN_EAR, store, seed=0)
        for (_, then), (_, now) in zip(before, listener.hear(TAUGHT + UNTAUGHT, "theo"), strict=True):
            assert now == pytest.approx(then, abs=1e-2)
    listener.store = Store(tmp_path / "hearing.sqlite", writable=True)
