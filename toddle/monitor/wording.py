"""What the robot perceives and does, in plain words."""

import re
from collections.abc import Callable

from protocols.mind import Lesson, Thought
from protocols.robot import VOICE, Action, Impose, Outcome, Reward, Signal

NameOf = Callable[[int], str]

_OBSTACLES = {
    None: "the robot has not answered",
    "expired": "it came too late",
    "wrong boot": "the robot has restarted",
    "superseded": "a newer order came first",
    "muted": "the robot is muted",
    "unarmed": "the wheels are not armed",
    "stopped": "the emergency stop is on",
    "blocked": "something is in its way",
    "unable": "this robot cannot do that",
}


def obstacle(outcome: Outcome | None) -> str:
    return _OBSTACLES.get(outcome, str(outcome))


def of_thought(thought: Thought, name_of: NameOf) -> str:
    if thought.concept is not None:
        name = name_of(thought.concept)
        return f"the word for {name}" if thought.cause == "heard" else name
    if thought.cause == "heard":
        return "a phrase that names no one thing" if thought.prompt else "something unknown"
    return "something unknown" if thought.present else "nothing"


def concept_named_by(action: Action) -> int | None:
    named = re.fullmatch(r"concept ([0-9]{1,19})", action.name)
    return int(named[1]) if named and action.effector == VOICE else None


def of_action(action: Action, outcome: Outcome, name_of: NameOf) -> str:
    if action.effector == VOICE:
        concept = concept_named_by(action)
        did, do, what = "Said", "say", f"“{action.name}”" if concept is None else name_of(concept)
    else:
        did, do, what = "Did", "do", _motion(action.effector, action.name)
    return f"{did} {what}" if outcome == "done" else f"Wanted to {do} {what}, but {obstacle(outcome)}"


def of_signal(signal: Signal) -> str:
    """Empty for a signal that only moves a switch."""
    match signal:
        case Impose():
            return f"The teacher imposed {_motion(signal.effector, signal.name)}"
        case Reward():
            return f"The teacher said {'good' if signal.value > 0 else 'bad'}" if signal.value else ""
    return ""


def of_lesson(lesson: Lesson, name_of: NameOf) -> str:
    if not lesson.learned:
        return f"Not learned: {lesson.why}"
    if lesson.concept is None:
        return f"Learned the sound alone: {lesson.why}"
    return f"Learned {name_of(lesson.concept)}"


def _motion(effector: str, name: str) -> str:
    return f"“{name}”" if effector == "body" else f"“{name}” ({effector})"
