"""The direction of a voice, and depth from a stereo pair, on real recordings. See docs/benchmarks.md."""

import argparse
import random
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from scipy.signal import fftconvolve

from benchmarks.hardships import room_response
from brain.folder import BrainFolder
from brain.senses.depth import disparity
from brain.workers.registry import start_worker
from protocols.mind import Utterance
from protocols.robot import Audio
from protocols.runner import SenseLost
from toddle.media.sound import read_sound

WORDS_PER_DIRECTION = 5


def direction_errors_deg(room: Path, words: list[Path], seed: int = 0) -> list[float]:
    """Through the hearing worker. A word that it does not place counts as 180 degrees off."""
    rng, errors = random.Random(seed), []
    with TemporaryDirectory() as scratch:
        hearing = start_worker(
            "hearing", BrainFolder.open_or_create(Path(scratch), senses="builtin"), learning=False
        )
        for path in sorted(room.glob("az*.wav")):
            response = room_response(path)
            leftwards_deg = (180 - int(path.stem[2:])) % 360 - 180
            for word in rng.sample(words, WORDS_PER_DIRECTION):
                heard = fftconvolve(read_sound(word)[:, None], response, axes=0)
                pcm = (heard * 20_000 / np.abs(heard).max()).astype("<i2").tobytes()
                out = hearing.handle(Audio(boot=len(errors), t_s=0.0, pcm=pcm, channels=2))
                out += hearing.handle(SenseLost(sense="hearing"))
                placed = [each.direction_deg for each in out if isinstance(each, Utterance)]
                errors.append(abs(placed[0] - leftwards_deg) if placed and placed[0] is not None else 180.0)
        hearing.close()
    return errors


def share_within_two_pixels(folder: Path) -> float:
    left, right = (
        cv2.imread(str(folder / f"motorcycle_{side}.png"), cv2.IMREAD_GRAYSCALE) for side in ("left", "right")
    )
    (truth,) = np.load(folder / "motorcycle_disp.npz").values()
    return float(np.mean(np.abs(disparity(left, right) - truth)[np.isfinite(truth)] <= 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    words = sorted((data / "commands").glob("*/*.wav"))
    for room, target_deg in (("anechoic", 5), ("room_a", 10)):
        errors = direction_errors_deg(data / "binaural" / room, words)
        median, ninetieth = np.percentile(errors, (50, 90))
        print(
            f"{room}: median error {median:.0f}° (target {target_deg}°), nine in ten within {ninetieth:.0f}°"
        )
    print(f"stereo: {share_within_two_pixels(data / 'stereo'):.1%} of known pixels within 2 px (target 80%)")


if __name__ == "__main__":
    main()
