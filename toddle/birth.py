"""Opens a brain for a command, and gives a newborn its senses."""

import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from brain.folder import BrainFolder, Senses
from brain.settings import Settings
from protocols.base import Sense
from protocols.errors import ToddleError
from toddle.weights import prepare_encoders

_SENSES: tuple[Sense, ...] = ("hearing", "sight")


def open_brain(path: Path) -> BrainFolder:
    """An existing brain, with its encoders at hand."""
    return _with_encoders(BrainFolder.open(path))


def open_or_create_brain(
    path: Path,
    *,
    overrides: Sequence[str] | None = None,
    seed: int | None = None,
    senses: str | None = None,
    usual_senses: str = "pretrained",
) -> BrainFolder:
    """A newborn has `usual_senses`, unless `senses` or an encoder of the user's own says otherwise."""
    if senses not in (None, "builtin", "pretrained"):
        raise ToddleError(f"there are no {senses!r} senses: use --senses builtin or --senses pretrained")
    grow = partial(_grow_senses, path, senses, usual_senses)
    return _with_encoders(
        BrainFolder.open_or_create(
            path, overrides=overrides or (), seed=seed, senses=senses, grow_senses=grow
        )
    )


def _weights(settings: Settings) -> Path | None:
    return Path(settings.encoders.weights).expanduser() if settings.encoders.weights else None


def _with_encoders(folder: BrainFolder) -> BrainFolder:
    for sense in _SENSES:
        if (encoder := folder.encoder(sense)) and not encoder.exists():
            weights = _weights(folder.settings)
            weights = weights if weights and weights.is_dir() else None
            own = getattr(folder.settings.encoders, sense)
            if own or prepare_encoders(weights, [sense])[sense] != encoder:
                raise ToddleError(f"the brain in {folder.path} has lost its encoder, {encoder.name}")
    return folder


def _grow_senses(path: Path, kind: str | None, usual: str, settings: Settings) -> Senses:
    own = {sense: Path(file).expanduser() for sense in _SENSES if (file := getattr(settings.encoders, sense))}
    if (kind or ("pretrained" if own else usual)) == "builtin":
        if own:
            raise ToddleError("an encoder of your own needs --senses pretrained")
        return Senses()
    import numpy as np

    from brain.senses.ears import ENCODED_STEPS
    from brain.senses.encoders import PictureEncoder, SpeechEncoder
    from brain.senses.eyes import FRAMING
    from toddle.room.teacher import lessons

    files = own | prepare_encoders(_weights(settings), [sense for sense in _SENSES if sense not in own])
    speech = SpeechEncoder(files["hearing"])
    frames = [speech.frames(showing.sound.astype(np.float32)) for _, showing in lessons(rounds=2)]
    names = {sense: file.name for sense, file in files.items()}
    heard, seen = (
        frames[0].shape[1],
        len(PictureEncoder(files["sight"]).describe(np.zeros((8, 8, 3), np.uint8))),
    )
    frame, word, view = Senses().widths
    for sense, file in own.items():
        # What the brain remembers means nothing under other weights, so it keeps a copy.
        path.mkdir(0o700, parents=True, exist_ok=True)
        names[sense] = f"{sense}.onnx"
        shutil.copyfile(file, path / names[sense]).chmod(0o600)
    return Senses(
        "pretrained",
        encoders=names,
        speech_centre=np.concatenate(frames).mean(axis=0).tolist(),
        framing=FRAMING,
        widths=(frame + heard, word + ENCODED_STEPS * heard, view + seen),
    )
