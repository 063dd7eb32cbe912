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


@pytest.mark.parametrize(
    ("towards_rival", "sideways", "action"), [(0.0, 0.4, "near"), (0.0, 0.67, "near"), (0.3, 0.6, None)]
)
def test_a_word_at_the_edge_of_a_command_moves_nothing_unless_rivals_are_far(towards_rival, sideways, action):
    random, learner = np.random.default_rng(0), Learner(SailSettings())
    across, aside = np.eye(104, dtype="f4")[:2].reshape(2, 8, 13)
    for _ in range(8):
        for name, centre in ("near", 0.0), ("rival", 0.7):
            word = centre * across + random.normal(0, 0.003, (8, 13))
            learner.apply(
                Experience("deed", pack([{"touch": feel({}), "word": word}]), "body", name, 1.0, 0.0)
            )
    usual = learner.skills["word", "body"].levels[0].profile.usual.get("word", (0.35, 0))[0]
    word = towards_rival * across + sideways / 0.67 * (2.2 * usual) ** 0.5 * aside
    bid = learner.propose([{"touch": feel({}), "word": word.astype("f4")}])["body"].bid
    assert (bid.action, max(bid.scores, key=bid.scores.get)) == (action, "near")
