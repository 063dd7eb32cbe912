import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toddle.asking import Answer

beliefs = st.dictionaries(st.integers(0, 4), st.floats(0, 1)).map(
    lambda weights: {concept: weight / max(1, sum(weights.values())) for concept, weight in weights.items()}
)


@settings(derandomize=True, deadline=None)
@given(beliefs, beliefs)
def test_beliefs_sum_to_at_most_one_and_a_lone_sense_decides(heard, seen):
    assert sum(Answer(heard, seen, None).beliefs.values()) <= 1
    for alone in (Answer(heard, {}, None).beliefs, Answer({}, heard, None).beliefs):
        assert {concept: alone.get(concept, 0) for concept in heard} == pytest.approx(heard, abs=1e-9)


def test_one_sense_settles_what_the_other_cannot():
    assert Answer({1: 0.45, 2: 0.45}, {2: 0.45, 3: 0.45}, None).concept == 2


def test_senses_that_flatly_disagree_give_no_concept():
    assert Answer({1: 1.0}, {2: 1.0}, None).beliefs == {}
    assert Answer({1: 0.9}, {2: 0.9}, None).concept is None
