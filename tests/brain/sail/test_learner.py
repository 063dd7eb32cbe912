import numpy as np
import pytest

from brain.sail.front_ends import feel
from brain.sail.learner import Experience, Learner, pack
from brain.sail.settings import SailSettings


@pytest.mark.parametrize("sight_matters", [False, True])
def test_an_answer_by_the_word_alone_is_the_answer_of_all_levels(sight_matters):
    random, learner, answered = np.random.default_rng(0), Learner(SailSettings()), []
    words, scenes = random.normal(0, 0.1, (3, 8, 13)), random.normal(0, 0.1, (3, 4, 4, 8))
    for age_s, (word, scene) in enumerate(random.integers(3, size=(80, 2))):
        plain = {"touch": feel({}), "word": (words[word] + random.normal(0, 0.03, (8, 13))).astype("f4")}
        moment = plain | {"scene": (scenes[scene] + random.normal(0, 0.02, (4, 4, 8))).astype("f4")}
        quick = learner.propose_by_word([plain])
        assert quick in (None, learner.propose([moment]))
        answered.append((word, quick is not None))
        action = f"name {scene}" if sight_matters and word == 0 else f"move {word}"
        learner.apply(Experience("deed", pack([moment]), "body", action, 1.0, age_s))
    assert {quick for word, quick in answered[40:] if word == 0} == {not sight_matters}
