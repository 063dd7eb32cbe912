"""Looking after concepts: rename, merge, forget, undo and the quota."""

import cv2
import numpy as np
import pytest

from protocols.care import Forget, Keepsakes, Merge, Peek, Rename, Undo
from protocols.mind import Lesson, Revision, Utterance
from tests.brain.workers.nursery import Brain, only, picture, showing, word
from toddle.room.teacher import NAMES
from toddle.script import Showing


def on_disk(brain):
    return b"".join(file.read_bytes() for file in brain.folder.path.glob("*.sqlite*"))


def test_a_name_lasts_through_lessons_and_restarts_until_it_is_taken_away(brain, concept):
    assert brain.edit(Rename(concept=concept["teapot"], name=" [b]急須 ")).done
    brain.teach(["teapot", "duck"], range(4, 6))
    brain.restart("concepts")
    assert {id_: card.name for id_, card in brain.cards.items() if card.name} == {
        concept["teapot"]: "[b]急須"
    }
    brain.edit(Rename(concept=concept["teapot"], name=""))
    assert not brain.cards[concept["teapot"]].name


@pytest.mark.parametrize(("before", "settings"), [(1, []), (3, []), (3, ["concepts.quota=6"])])
def test_a_merge_lasts_through_later_lessons(tmp_path, before, settings):
    with Brain.at(tmp_path, *settings) as brain:
        concept = brain.teach(["apple", "teapot", "rocket"], range(before))
        assert brain.edit(Merge(concept=concept["teapot"], into=concept["apple"])).done
        brain.teach(["apple", "teapot", "rocket"], range(before, 9))
        assert {id_: card.met for id_, card in brain.cards.items()} == {
            concept["apple"]: 18,
            concept["rocket"]: 9,
        }
        assert brain.hears("teapot") == brain.sees("teapot") == brain.sees("apple") == concept["apple"]


def test_a_merged_id_resolves_to_its_survivor_which_inherits_its_name(brain, concept):
    brain.edit(Rename(concept=concept["teapot"], name="toys"))
    brain.edit(Merge(concept=concept["teapot"], into=concept["apple"]))
    brain.edit(Merge(concept=concept["rocket"], into=concept["teapot"]))
    assert brain.edit(Merge(concept=concept["apple"], into=concept["rocket"])).done
    assert [(card.concept, card.name, card.met) for card in brain.cards.values()] == [
        (concept["apple"], "toys", 12)
    ]
    by_old_id, by_new_id = only(
        Keepsakes, brain.send(*(Peek(concept=concept[toy]) for toy in ("teapot", "apple")))
    )
    assert by_old_id.crops_jpeg == by_new_id.crops_jpeg != []


def test_forgetting_leaves_no_picture_or_sound_on_the_disk_and_spares_the_rest(brain, concept):
    lessons = brain.show(*(showing("duck", take) for take in range(3)))
    traces = [trace for lesson in lessons for trace in (lesson.crop_jpeg[700:740], lesson.pcm[2000:2040])]
    before = on_disk(brain)
    assert sum(trace in before for trace in traces) >= 4  # A page's end may cut through one.
    assert brain.edit(Forget(concept=lessons[-1].concept)).done
    after = on_disk(brain)
    assert not any(trace in after for trace in traces)
    assert brain.sees("duck") is None
    assert {toy: brain.hears(toy) for toy in concept} == concept
    assert brain.teach(["duck"], [0])["duck"] > lessons[-1].concept


@pytest.mark.parametrize("age", ["newborn", "brain"])
def test_forgetting_leaves_no_frame_from_which_the_word_could_be_made_again(request, age):
    brain = request.getfixturevalue(age)
    (utterance, lesson) = only(Utterance | Lesson, brain.runner.play([showing("duck")]))
    traces = [frame.astype(type_).tobytes() for frame in utterance.frames.array for type_ in ("f4", "f8")]
    assert any(trace in on_disk(brain) for trace in traces)
    brain.edit(Forget(concept=lesson.concept))
    after = on_disk(brain)
    assert not any(trace in after for trace in traces)


def test_a_brain_that_has_forgotten_everything_learns_again(brain, concept):
    for id_ in concept.values():
        brain.edit(Forget(concept=id_))
    assert (brain.cards, brain.hears("apple"), brain.sees("apple")) == ({}, None, None)
    again = brain.teach(["apple", "teapot"])
    assert brain.hears("teapot") == brain.sees("teapot") == again["teapot"]


@pytest.mark.parametrize("mistake", [("duck", "duck"), ("apple", "teapot"), ("apple", "apple")])
def test_undo_takes_back_one_lesson_and_only_once(brain, mistake):
    before = brain.cards
    (lesson,) = brain.show(showing(mistake[0], 5, called=mistake[1]))
    assert brain.cards != before
    assert brain.edit(Undo(episode=lesson.episode)).done
    assert brain.cards == before
    assert not brain.edit(Undo(episode=lesson.episode)).done


def test_an_edit_of_a_concept_that_does_not_exist_says_so_and_changes_nothing(brain, concept):
    before = brain.memories()
    for change in (
        Rename(concept=999, name="x"),
        Forget(concept=999),
        Merge(concept=concept["teapot"], into=999),
    ):
        answer = brain.edit(change)
        assert not answer.done
        assert "999" in answer.why
    assert brain.memories() == before


def test_past_its_quota_a_concept_keeps_its_counts_but_grows_no_larger(tmp_path):
    with Brain.at(tmp_path, "concepts.quota=4") as brain:
        brain.teach(["apple", "teapot"], range(4))
        records = len(brain.memories())
        concept = brain.teach(["apple", "teapot"], range(4, 9))
        assert [card.met for card in brain.cards.values()] == [9, 9]
        assert len(brain.memories()) < 1.2 * records
        assert {toy: brain.sees(toy) for toy in concept} == concept


class Ledger:
    """Follows the revisions as the protocol describes them, to check the workers against."""

    def __init__(self):
        self.state_of = {"hearing": {}, "sight": {}}
        self.owners, self.retired, self._alive = {}, set(), set()

    def follow(self, revision):
        for sense, change in revision.senses.items():
            known = {*self.state_of[sense], *(sample.id for sample in change.added)}
            assert {*change.states, *change.dropped} <= known
            self.state_of[sense] |= change.states
            for sample in change.dropped:
                del self.state_of[sense][sample]
            self.owners |= change.owners

    def check(self, brain):
        cards, memories = brain.cards, brain.memories()
        words, views = (set(self.state_of[sense].values()) for sense in ("hearing", "sight"))
        assert {id_ for *kind, id_ in memories if kind == ["hearing", "word"]} == words
        assert {id_ for *kind, id_ in memories if kind == ["sight", "thing of"]} == views
        assert {state for card in cards.values() for state in card.links["hearing"]} <= words
        assert {(state, id_) for id_, card in cards.items() for state in card.links["sight"]} == {
            (state, self.owners[state]) for state in views
        }
        alive = {*cards, *words, *views, *self.state_of["hearing"]}
        assert not alive & self.retired
        self.retired |= self._alive - alive
        self._alive = alive


def any_showing(rng, toy, called):
    """Now and then the name follows another word, or another toy stands beside the one that is meant."""
    take = rng.integers(10)
    sound, jpeg = word(called, take), picture(toy, take)
    if rng.random() < 0.3:
        sound = np.concatenate((word("banana", rng.integers(10))[:8000], sound))
    if rng.random() < 0.3:
        jpegs = [picture(each, take) for each in rng.permutation([toy, rng.choice(NAMES)])]
        halves = [cv2.imdecode(np.frombuffer(each, np.uint8), cv2.IMREAD_COLOR) for each in jpegs]
        evenly_lit = np.hstack([half * (180 / half[0].mean(axis=0)) for half in halves])
        jpeg = cv2.imencode(".jpg", cv2.convertScaleAbs(evenly_lit))[1].tobytes()
    return Showing(pictures=(jpeg,), sound=sound)


@pytest.mark.parametrize("seed", range(3))
def test_after_any_lessons_and_edits_the_senses_and_the_concepts_agree_and_no_id_returns(tmp_path, seed):
    rng, ledger, episodes = np.random.default_rng(seed), Ledger(), []
    with Brain.at(tmp_path, "concepts.quota=4", "concepts.neighbourhood=20") as brain:
        send = brain.runner.send

        def overheard(message):
            emitted = send(message)
            for revision in only(Revision, emitted):
                ledger.follow(revision)
            return emitted

        brain.runner.send = overheard
        for _ in range(60):
            move = rng.choice(
                ["teach", "misname", "merge", "forget", "undo", "restart"],
                p=[0.6, 0.15, 0.05, 0.04, 0.08, 0.08],
            )
            toy, other = rng.choice(NAMES, 2).tolist()
            if move in ("teach", "misname") or not brain.cards:
                lessons = brain.show(any_showing(rng, toy, other if move == "misname" else toy))
                episodes += [lesson.episode for lesson in lessons]
            elif move == "restart":
                cards = brain.cards
                brain.restart(rng.choice(["hearing", "sight", "concepts"]))
                assert brain.cards == cards
            else:
                one, into = rng.choice(list(brain.cards), 2).tolist()
                changes = {
                    "merge": Merge(concept=one, into=into),
                    "forget": Forget(concept=one),
                    "undo": Undo(episode=int(rng.choice(episodes[-5:]))),
                }
                assert brain.edit(changes[move]).done or move == "undo"
            ledger.check(brain)
    assert len(set(episodes)) == len(episodes)
    assert ledger.retired
