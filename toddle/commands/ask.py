"""`toddle ask`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from protocols.errors import ToddleError
from toddle.commands import options

if TYPE_CHECKING:
    from toddle.asking import Answer


def ask(
    # Not Path, which would tidy "./x.wav": each answer gives its input as it was typed.
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Pictures, recordings, videos or scene folders.")
    ],
    brain: options.Brain = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each path.")] = False,
) -> None:
    """Ask what the brain makes of each picture, recording or scene.

    Each path is answered on its own, and nothing on disk changes.
    """
    from toddle import asking
    from toddle.birth import open_brain
    from toddle.commands.terminal import printable, progress, read_scenes
    from toddle.inprocess import running
    from toddle.scenes import one_scene

    if "" in paths:
        raise ToddleError("a path is empty")
    folder = open_brain(options.brain_path(brain))
    answers = []
    with (
        read_scenes([one_scene(Path(path)) for path in paths], "ask") as material,
        progress("Asking", len(paths)) as step,
        running(folder, learning=False) as runner,
    ):
        for index in range(len(paths)):
            answers.append(asking.ask(runner, material.of_scene(index)))
            step()
    for path, answer in zip(paths, answers, strict=True):
        typer.echo(_as_json(path, answer) if as_json else f"{printable(path)}: {_in_words(answer)}")


def _as_json(path: str, answer: "Answer") -> str:
    return json.dumps(
        {"input": path, "concept": answer.concept, "beliefs": answer.beliefs, "action": answer.action}
    )


def _in_words(answer: "Answer") -> str:
    concept = answer.concept
    thing = "unknown" if concept is None else f"concept {concept} ({answer.beliefs[concept]:.0%})"
    return thing if answer.action is None else f"{thing}, action {answer.action}"
