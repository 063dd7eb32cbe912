from itertools import product
from statistics import mean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toddle.scoring import best_concept, mark, picking_score

# Eighths add exactly, so ties are common and real.
beliefs = st.lists(st.integers(0, 3), min_size=8, max_size=8).flatmap(
    lambda votes: st.integers(0, 2).map(
        lambda favourite: {c: (votes[:4] + [favourite] * 3).count(c) / 8 for c in {*votes[:4], favourite}}
    )
)
answers = st.fixed_dictionaries({label: st.lists(beliefs, min_size=1, max_size=3) for label in "abc"})


def dot(word, picture):
    return sum(belief * picture.get(concept, 0) for concept, belief in word.items())


@settings(derandomize=True, max_examples=150, deadline=None)
@given(answers, answers)
def test_picking_is_the_mean_over_every_line_up(words, pictures):
    line_ups = [dict(zip(pictures, chosen, strict=True)) for chosen in product(*pictures.values())]
    expected = mean(
        max(word.values()) > sorted([*word.values(), 1 - sum(word.values())])[-2]
        and all(dot(word, shown[label]) > dot(word, shown[other]) for other in shown if other != label)
        for label in words
        for word in words[label]
        for shown in line_ups
    )
    assert picking_score(words, pictures) == pytest.approx(expected)


def test_a_tie_is_wrong_and_so_is_an_unknown_word():
    pictures = {"a": [{1: 1.0}], "b": [{2: 1.0}]}
    assert picking_score({"a": [{1: 0.6}]}, pictures) == 1
    assert picking_score({"a": [{1: 0.4}]}, pictures) == 0
    assert picking_score({"a": [{1: 0.6}]}, {"a": [{1: 1.0}], "b": [{1: 1.0}]}) == 0


def test_picking_needs_a_word_and_a_choice():
    assert picking_score({"a": [{1: 1.0}]}, {"a": [{1: 1.0}], "b": []}) is None
    assert picking_score({}, {"a": [{1: 1.0}], "b": [{2: 1.0}]}) is None


@pytest.mark.parametrize(
    ("beliefs", "concept"),
    [({0: 0.9}, 0), ({0: 0.3, 1: 0.4, 2: 0.3}, 1), ({0: 0.3, 1: 0.2}, None), ({0: 0.5}, None), ({}, None)],
)
def test_the_answer_is_the_likeliest_of_the_concepts_and_unknown(beliefs, concept):
    assert best_concept(beliefs) == concept


def test_marks_find_merges_splits_and_confusions():
    def sure(*concepts):
        return [{} if concept is None else {concept: 0.9} for concept in concepts]

    words = {"cat": sure(0, 0, 0), "dog": sure(0, 0), "cup": sure(1, 1, 2, None)}
    pictures = {"cat": sure(0), "dog": sure(0), "cup": sure(1, 2)}
    marks = mark(words, pictures)
    assert marks.concepts == {"cat": 0, "cup": 1}
    assert (marks.accuracy, marks.word_accuracy, marks.picture_accuracy) == (7 / 13, 5 / 9, 2 / 4)
    assert (marks.unknown, marks.chance) == (1 / 13, 1 / 3)
    assert marks.confusions == {"dog": {0: 3}, "cup": {2: 2, None: 1}}
    assert (marks.merged, marks.split) == ({0: ["cat", "dog"]}, {"cup": [1, 2]})


def test_a_brain_that_knows_nothing_scores_nothing():
    marks = mark({"a": [{}], "b": [{}]}, {"a": [{}], "b": [{}]})
    assert (marks.picking, marks.accuracy, marks.unknown) == (0, 0, 1)
    assert mark({}, {}).accuracy is None
