import numpy as np
import pytest

from brain.concepts.grouping import NO_THING, group
from brain.concepts.settings import ConceptSettings
from brain.concepts.summaries import Summaries

NAMED = [(thing, thing) for thing in range(6) for _ in range(8)]


@pytest.fixture(params=range(3))
def grouped(request):
    """Groups (word, thing) episodes on noisy summaries. A thing of None is an empty view."""
    rng = np.random.default_rng(request.param)

    def evidence(labels, noise, replayed=False):
        summaries, centres, takes = Summaries(), rng.normal(size=(20, 100)), rng.normal(size=(20, 100))
        for id_, label in enumerate(labels):
            if label is not None:
                vector = centres[label] + noise * (takes[label] if replayed else rng.normal(size=100))
                summaries.set(id_, (vector / np.linalg.norm(vector)).astype(np.float32))
        return summaries.evidence(list(range(len(labels))))

    def run(episodes, replayed=False):
        words, things = zip(*episodes, strict=True)
        return group(evidence(words, 0.6, replayed), evidence(things, 0.5), ConceptSettings(), met=())

    return run


def partition(labels):
    labels = [None if label == NO_THING else label for label in labels]
    return [None if label is None else labels.index(label) for label in labels]


CASES = {
    "well named": NAMED,
    "one showing each": NAMED[::8],
    "one episode": NAMED[:1],
    "one class": [(0, 0)] * 20,
    "a fifth misnamed": NAMED + [((thing + step) % 6, thing) for thing in range(6) for step in (1, 3)],
    "a word said with everything": NAMED + [(9, thing) for thing in range(6) for _ in range(4)],
    "synonyms": NAMED + [(9, 0)] * 8,
    "words with nothing in view": NAMED + [(0, None), (9, None)] * 4,
    "nothing ever in view": [(word, None) for word, _ in NAMED],
}


@pytest.mark.parametrize("case", CASES)
def test_words_and_things_are_both_recovered(grouped, case):
    words, things = zip(*CASES[case], strict=True)
    found = grouped(CASES[case])
    assert partition(found.words) == partition(words)
    assert partition(found.things) == partition(things)


def test_one_take_replayed_with_every_view_is_one_word(grouped):
    found = grouped(NAMED, replayed=True)
    assert partition(found.words) == partition(found.things) == partition([word for word, _ in NAMED])


def test_one_name_covers_two_unlike_things(grouped):
    episodes = NAMED + [(0, 9)] * 8
    assert partition(grouped(episodes).things) == partition([word for word, _ in episodes])


def test_a_word_heard_only_with_unrelated_things_names_none(grouped):
    found = grouped(NAMED + [(9, thing) for thing in range(8, 20)])
    assert partition(found.things[: len(NAMED)]) == partition([thing for _, thing in NAMED])
    assert found.words[-1] not in found.things


def test_different_words_stay_apart_though_every_thing_has_a_look_alike(grouped):
    """Such pairs must not be taken to show how much one word varies."""
    assert len(set(grouped([(word, word // 2) for word in range(20)]).words)) >= 19
