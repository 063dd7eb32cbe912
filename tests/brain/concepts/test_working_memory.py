import numpy as np
import pytest

from brain.concepts.settings import ConceptSettings
from brain.concepts.working_memory import WorkingMemory
from protocols.mind import Listening, Matrix, Percept, Sighting, Utterance


def summary(thing):
    return None if thing == "." else Matrix.of(np.eye(26)[None, ord(thing) - ord("a")])


def sight(film, still=True):
    """A letter each fifth of a second, for the thing in view. Capitals: the teach key is held."""
    return [
        Sighting(
            boot=1,
            t_s=i / 5,
            key="teach" * thing.isupper(),
            states={},
            summary=summary(thing.lower()),
            still=still,
        )
        for i, thing in enumerate(film)
    ]


def hearing(film, *starts):
    """Marks for the length of the film, and a word of 0.3 s from each of these frames."""
    percepts, quiet_since_s = [], 0.0
    for i in range(len(film)):
        if i - 2 in starts:
            t_s, key, word = (i - 2) / 5, "teach" * film[i - 2].isupper(), summary("z")
            percepts.append(
                Utterance(
                    boot=1, t_s=t_s, end_s=t_s + 0.3, key=key, states={}, summary=word, frames=word, pcm=b""
                )
            )
        quiet_since_s = i / 5 if {i, i - 1} & set(starts) else quiet_since_s
        percepts.append(Listening(boot=1, t_s=i / 5, quiet_since_s=quiet_since_s))
    return percepts


def things_bound(percepts):
    memory, showings = WorkingMemory(ConceptSettings()), []
    for percept in percepts:
        memory.add(percept)
        showings += memory.closed()
    return [
        "".join(sorted(chr(ord("a") + s.summary.array.argmax()) for s in each.sightings)) for each in showings
    ]


def arrivals(seen, heard):
    """Each sense keeps its own order, and either may be ahead."""
    yield seen + heard
    yield heard + seen
    for seed in range(20):
        senses = iter(seen), iter(heard)
        turns = np.random.default_rng(seed).permutation([0] * len(seen) + [1] * len(heard))
        yield [next(senses[turn]) for turn in turns]


@pytest.mark.parametrize(
    ("film", "starts", "still", "bound"),
    [
        ("..aaaaa....bbbbb.......", (4, 13, 19), False, ["a", "b", ""]),
        ("..AAAAABBCC....", (4,), True, ["abc"]),
        ("..AAAAABBCC....", (4,), False, ["a"]),
        ("..AAAAAABBBBBB....", (4, 10), True, ["a", "b"]),
        ("..AAAAAAABB..CCCCCCCDD....", (4, 15), True, ["ab", "cd"]),
    ],
    ids=["hands-free", "photographs", "video of other things", "two words in a hold", "two holds"],
)
def test_a_word_takes_the_same_views_whatever_order_the_senses_arrive_in(film, starts, still, bound):
    for percepts in arrivals(sight(film, still), hearing(film, *starts)):
        assert things_bound(percepts) == bound


def test_a_lost_sense_is_not_waited_for_and_a_further_sense_holds_its_last_state():
    memory = WorkingMemory(ConceptSettings())
    touches = [
        Percept(boot=1, t_s=t_s, sense="touch", states={id_: 0.9}) for id_, t_s in enumerate((0, 0.2, 2))
    ]
    for percept in touches + hearing("." * 15, 4):
        memory.add(percept)
    assert not memory.closed()
    memory.lose("sight")
    assert [(each.sightings, each.sensed) for each in memory.closed()] == [([], {"touch": 1})]
