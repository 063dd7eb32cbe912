"""`toddle exam`."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toddle.commands import options

if TYPE_CHECKING:
    from toddle.examining import Examination
    from toddle.scoring import Answers, Marks


def exam(
    lessons: Annotated[Path, typer.Argument(metavar="LESSONS", help="A folder of scenes.")],
    brain: options.Brain = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as one line of JSON.")] = False,
) -> None:
    """Score a brain on scenes that it was not taught.

    Each word and each picture is asked on its own, and nothing on disk changes.
    """
    from toddle.birth import open_brain
    from toddle.commands.terminal import printable, progress, read_folder
    from toddle.examining import Examination
    from toddle.inprocess import running
    from toddle.scoring import mark

    folder = open_brain(options.brain_path(brain))
    with (
        read_folder(lessons) as material,
        progress("Examining", len(material.scenes)) as step,
        running(folder, learning=False) as runner,
    ):
        examination = Examination(runner)
        for index, scene in enumerate(material.scenes):
            examination.examine(scene, material.of_scene(index))
            step()
    marks = mark(examination.words, examination.pictures)
    typer.echo(
        _as_json(examination, marks) if as_json else printable("\n".join(_in_words(examination, marks)))
    )


def _as_json(examination: "Examination", marks: "Marks") -> str:
    return json.dumps(
        {
            "words": _count(examination.words),
            "pictures": _count(examination.pictures),
            **asdict(marks),
            "action_accuracy": examination.action_accuracy,
            "actions": examination.actions,
        }
    )


def _in_words(examination: "Examination", marks: "Marks") -> Iterator[str]:
    yield f"Asked: {_count(examination.words):,} words and {_count(examination.pictures):,} pictures"
    if marks.picking is not None:
        yield f"Picking: {marks.picking:.1%} (chance {marks.chance:.1%})"
    shares = {
        "Accuracy": marks.accuracy,
        "  of words": marks.word_accuracy,
        "  of pictures": marks.picture_accuracy,
        "Unknown": marks.unknown,
        "Actions right": examination.action_accuracy,
    }
    yield from (f"{name}: {share:.1%}" for name, share in shares.items() if share is not None)
    owners = {None: "unknown"} | {concept: label for label, concept in marks.concepts.items()}
    for label, counts in sorted(marks.confusions.items()):
        taken = {owners.get(concept, f"concept {concept}"): count for concept, count in counts.items()}
        yield f"Confused: {label} taken for {_listed(taken)}"
    for concept, labels in marks.merged.items():
        yield f"Merged: concept {concept} stands for {', '.join(labels)}"
    for label, concepts in marks.split.items():
        yield f"Split: {label} has concepts {', '.join(map(str, concepts))}"
    for wanted, actions in sorted(examination.actions.items()):
        if wrong := {action or "nothing": count for action, count in actions.items() if action != wanted}:
            yield f"Wrong action: for {wanted}, did {_listed(wrong)}"


def _count(answers: "Answers") -> int:
    return sum(map(len, answers.values()))


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in counts.items())
