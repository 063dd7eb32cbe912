"""The associator's behaviour, with real hearing, sight and concepts around it."""

import numpy as np
import pytest

from protocols.care import Peek
from protocols.mind import Utterance
from protocols.robot import Cue, Hold, Impose, Reward
from toddle.room.camera import Pose, photograph
from toddle.script import Showing, play

COMMANDS = {"apple": "left", "rocket": "right", "fish": "forward"}
PAIRS = {"apple fish": "left", "fish apple": "right", "apple apple": "forward", "fish fish": "backward"}


def picture(toy, seed):
    random = np.random.default_rng(seed)
    pose = Pose(tilt_deg=random.uniform(-15, 15), turn_deg=random.uniform(0, 30), size=0.7, centre=(0.5, 0.5))
    return photograph(toy, pose, random)


def states(robot):
    (summary,) = robot.associator.handle(Peek())
    return sum(level.states for level in summary.levels)


def test_it_obeys_what_was_imposed_and_nothing_else(robot):
    assert robot.obeys("apple") == []
    robot.teach(COMMANDS, 5)
    assert [robot.obeys(word) for word in COMMANDS] == [["left"], ["right"], ["forward"]]
    assert robot.obeys("banana") == []


def test_an_action_names_its_cause_and_expires(robot):
    robot.teach(COMMANDS)
    began_s = robot.t_s
    (action,) = robot.say("apple")
    assert (action.boot, action.effector) == (robot.boot, "body")
    assert began_s < action.t_s < action.expires_s < robot.t_s + 2
    assert "level 0" in action.cause


@pytest.mark.parametrize(("delay_s", "learned"), [(2.3, True), (3.0, False)])
def test_an_imposed_action_belongs_to_a_word_of_the_last_three_seconds(robot, delay_s, learned):
    robot.say("apple")  # The showing runs on for 0.4 s or so.
    robot.wait(delay_s)
    robot.signal(Impose(name="left"))
    robot.wait(4)
    assert (states(robot) > 0) == learned


def test_an_action_imposed_during_a_word_belongs_to_it_and_not_to_the_one_before(robot):
    robot.say("fish")
    robot.wait(1.5)
    showing = Showing(sound=robot.sound("apple"), key="")
    cue = Cue(boot=robot.boot, t_s=robot.t_s + 0.65, signal=Impose(name="left"))
    for message in sorted([*play([showing], robot.boot, robot.t_s), cue], key=lambda each: each.t_s):
        robot.send(message)
    robot.t_s += showing.duration_s
    assert (robot.obeys("apple"), robot.obeys("fish")) == (["left"], [])


def test_touch_decides_whether_a_word_is_obeyed(robot):
    robot.teach(COMMANDS, touch={"rein": 1.0})
    assert robot.obeys("apple") == []
    robot.teach(dict.fromkeys(COMMANDS, "roam"))
    assert robot.obeys("apple", touch={"rein": 0.9}) == ["left"]
    assert robot.obeys("apple") == ["roam"]


def test_each_effector_learns_its_own_action(robot):
    for _ in range(2):
        robot.say("apple", "teach", action="left")
        robot.signal(Impose(name="nod", effector="head"))
        robot.say("fish", "teach", action="right")
    robot.wait(4)
    assert {(each.effector, each.name) for each in robot.say("apple")} == {("body", "left"), ("head", "nod")}
    assert robot.obeys("fish") == ["right"]


def test_two_words_make_one_command_and_the_first_alone_moves_nothing(robot):
    robot.teach(PAIRS, 4)
    assert [robot.obeys(words) for words in PAIRS] == [[action] for action in PAIRS.values()]


def test_the_number_of_levels_can_be_capped(born):
    robot = born("sail.levels=1")
    robot.teach(PAIRS, 2)
    assert [level.level for level in robot.associator.handle(Peek())[0].levels] == [0]


def test_three_words_reach_level_2(robot):
    commands = {"apple duck fish": "left", "rocket duck fish": "right"}
    robot.teach(commands, 4)
    for words, name in commands.items():
        (action,) = robot.say(words) + robot.wait(3)
        assert (action.name, "level 2" in action.cause) == (name, True)


def test_a_word_that_may_go_on_is_obeyed_after_a_pause(robot):
    robot.teach({"apple": "left", "apple fish": "right"}, 4)
    assert robot.say("apple") == []
    assert [each.name for each in robot.wait(2)] == ["left"]
    assert robot.obeys("apple fish") == ["right"]


def test_a_known_command_survives_an_unknown_word_before_it(robot):
    robot.teach(COMMANDS | {"duck teapot": "backward"}, 4)
    assert robot.obeys("banana rocket")[-1:] == ["right"]


def test_a_level_acts_only_once_it_is_old_enough(born):
    robot = born("sail.level_age_s=100")
    robot.teach(PAIRS)

    def maturity():
        return [level.mature for level in robot.associator.handle(Peek())[0].levels]

    assert maturity() == [True, False]
    robot.t_s += 100
    robot.wait(1)
    assert maturity() == [True, True]


def test_it_looks_only_where_the_word_is_not_enough(robot):
    for seed in range(5):
        for toy in ("duck", "teapot"):
            robot.say("banana", "teach", action=f"greet {toy}", pictures=(picture(toy, seed),))
        robot.say("apple", "teach", action="left", pictures=(picture("duck", seed),))
        robot.say("rocket", "teach", action="right", pictures=(picture("teapot", seed),))
    for toy in ("duck", "teapot"):
        assert robot.obeys("banana", pictures=(picture(toy, 9),)) == [f"greet {toy}"]
    assert robot.obeys("apple", pictures=(picture("teapot", 9),)) == ["left"]
    assert robot.obeys("rocket") == ["right"]


def test_every_picture_of_one_showing_is_learned(robot):
    for toys, action in ((("duck", "fish", "apple"), "left"), (("teapot", "rocket", "banana"), "right")):
        robot.say("banana", "teach", action=action, pictures=tuple(picture(toy, 0) for toy in toys))
    answers = [robot.obeys("banana", pictures=(picture(toy, 0),)) for toy in ("duck", "apple", "banana")]
    assert answers == [["left"], ["left"], ["right"]]


def test_attention_can_be_taught(robot):
    for seed in range(3):
        robot.say("apple", "teach", action="left", pictures=(picture("duck", seed),))
    assert robot.obeys("apple", pictures=(picture("rocket", 9),)) == ["left"]
    robot.say("apple", "teach")
    assert robot.signal(Impose(effector="attention", name="thing")) == []
    assert robot.obeys("apple", pictures=(picture("rocket", 9),)) == []
    assert robot.obeys("apple", pictures=(picture("duck", 9),)) == ["left"]


def test_one_word_can_alternate_with_the_last_action(robot):
    for action in ["on", "off"] * 8:
        robot.say("apple", action=action)
        robot.wait(1)
    assert [[each.name for each in robot.say("apple") + robot.wait(2)] for _ in range(3)] == [
        ["on"],
        ["off"],
        ["on"],
    ]


def test_a_touch_or_a_sight_alone_is_learned_only_under_the_teach_key(robot):
    robot.wait(1, touch={"bumper": 1.0}, action="left")
    assert robot.wait(1, touch={"bumper": 1.0}) == []
    robot.wait(1, key="teach", touch={"bumper": 1.0}, action="backward")
    robot.show(Showing(pictures=(picture("duck", 0),), action="quack"))
    robot.wait(2)
    assert [each.name for each in robot.wait(2, touch={"bumper": 1.0})] == ["backward"]
    assert [each.name for each in robot.show(Showing(pictures=(picture("duck", 1),) * 5, key=""))] == [
        "quack"
    ]
    assert robot.show(Showing(pictures=(picture("rocket", 1),), key="")) == []


def test_a_new_imposed_action_replaces_the_old(robot):
    robot.teach(COMMANDS, 8)
    robot.teach({"apple": "backward"}, 4)
    assert [robot.obeys(word) for word in COMMANDS] == [["backward"], ["right"], ["forward"]]


def test_an_imposed_action_that_is_punished_is_not_taken(robot):
    robot.teach({"apple": "left"}, reward=-1.0)
    robot.teach({"fish": "right"}, reward=1.0)
    assert (robot.obeys("apple"), robot.obeys("fish")) == ([], ["right"])


def trial(robot, word, wanted, judge=None):
    actions = robot.say(word)
    right = [each.name for each in actions] == [wanted]
    if judge:
        robot.say(judge[right])
        robot.wait(3)
    else:
        robot.wait(2, reward=1.0 if right else -1.0)
    return right


def test_it_tries_untaught_actions_only_in_reward_mode(robot):
    robot.report()
    assert robot.say("apple") == []
    robot.report(reward_mode=True)
    assert robot.obeys("apple") == []
    assert len(robot.say("apple")) == 1


def test_late_rewards_alone_teach_and_correct(born):
    robot = born("sail.reward_mode=true")
    robot.report()
    rights = [trial(robot, word, action) for _ in range(10) for word, action in COMMANDS.items()]
    assert all(rights[-9:])
    assert any(trial(robot, "apple", "backward") for _ in range(5))
    assert [robot.obeys(word) for word in COMMANDS] == [["backward"], ["right"], ["forward"]]


def test_words_that_predict_reward_work_as_reward(born):
    robot = born("sail.reward_mode=true")
    for _ in range(3):
        robot.say("banana", "teach", reward=1.0)
        robot.say("teapot", "teach", reward=-1.0)
    robot.report()
    robot.wait(4)
    for _ in range(6):
        for word in ("apple", "fish"):
            trial(robot, word, COMMANDS[word], judge=("teapot", "banana"))
    assert [robot.obeys(word) for word in ("apple", "fish", "banana")] == [["left"], ["forward"], []]


def test_one_reward_after_a_word_does_not_make_it_a_reward(robot):
    robot.teach({"apple": "left"}, 1)
    robot.say("teapot", "teach", reward=-1.0)
    robot.wait(4)
    robot.say("apple")
    robot.say("teapot")
    assert robot.obeys("apple") == ["left"]


def test_a_reward_that_comes_too_late_judges_nothing(robot):
    robot.teach({"apple": "left"}, 1)
    robot.say("apple")
    robot.wait(4, reward=-1.0)
    assert states(robot) == 1


def test_nothing_is_learned_while_asking_or_paused(robot):
    robot.say("apple", "ask", action="left", reward=1.0)
    robot.signal(Impose(name="left"))
    robot.wait(4)
    robot.report(paused=True)
    robot.say("apple", "teach", action="left")
    robot.wait(4)
    assert states(robot) == 0


def test_a_repeated_message_counts_once(robot, monkeypatch):
    robot.teach({"apple": "left"}, 1)
    handle = robot.associator.handle

    def twice(message):
        return handle(message) + (handle(message) if isinstance(message, Utterance | Cue) else [])

    monkeypatch.setattr(robot.associator, "handle", twice)
    before = robot.associator._journal.experiences
    assert len(robot.say("apple")) == 1
    robot.signal(Reward(value=1.0))
    robot.wait(1)
    assert robot.associator._journal.experiences == before + 1


def test_a_reboot_or_a_key_press_parts_a_word_from_a_later_signal(robot):
    robot.say("apple")
    robot.signal(Hold(key="teach"))
    robot.signal(Hold(key=""))
    robot.wait(1, action="left")
    robot.say("fish")
    robot.boot += 1
    robot.wait(1, action="right")
    assert states(robot) == 0


def test_a_taught_action_outbids_the_naming_reflex(robot):
    for seed in range(3):
        for toy in ("duck", "teapot"):
            robot.say(toy, "teach", pictures=(picture(toy, seed),))

    def answer():
        robot.spoken.clear()
        return robot.obeys("rocket", pictures=(picture("duck", 9),)), [each.cause for each in robot.spoken]

    assert answer() == ([], ["was asked"])
    robot.teach({"rocket": "left"})
    assert answer() == (["left"], [])
