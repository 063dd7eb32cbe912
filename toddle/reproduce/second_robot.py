"""The experiment that section 4.2 proposes and leaves undone: the taught robot teaches a second robot."""

import numpy as np

from toddle.reproduce.experiment import Options, Report
from toddle.reproduce.teaching_robots import METHODS, N_SAMPLES, PARTS, human, knowledge, plot, taught_by


def run(options: Options) -> Report:
    truth = knowledge(human())
    headings, columns = ["", "Paper expects of the second"], []
    for name, method in METHODS.items():
        gaps = []
        for rng in map(np.random.default_rng, options.seeds(1)):
            robot = taught_by(human(), method, rng)
            first, second = knowledge(robot), knowledge(taught_by(robot, method, rng))
            gaps.append([first.gaps(truth), second.gaps(first)])
        headings += [f"{name}: first from human", f"{name}: second from first"]
        columns += [[f"{gap:.2f}" for gap in generation] for generation in np.mean(gaps, axis=0)]
    return Report(
        "A robot teaches a robot: each pupil's largest difference from its teacher",
        headings,
        list(zip(PARTS, ["identical"] * len(PARTS), *columns, strict=True)),
        [f"The paper never ran it. Pupils had {N_SAMPLES:,} samples. The plot shows the default method."],
        plot({"Human": truth, "First robot": first, "Second robot": second}),
    )
