import shutil
import subprocess
import sys

import numpy as np

from brain.sail.front_ends import feel
from brain.sail.journal import Journal
from brain.sail.learner import Experience, pack
from brain.sail.settings import SailSettings
from brain.store import Store

SETTINGS = SailSettings(max_states=40, max_clusters=20)


def experiences(count):
    random = np.random.default_rng(0)
    words = random.normal(0, 0.1, (4, 8, 13))
    for number in range(count):
        which = random.integers(4, size=random.integers(1, 3))
        episode = [
            {"word": words[each] + random.normal(0, 0.03, (8, 13)), "touch": feel({})} for each in which
        ]
        yield Experience("deed", pack(episode), "body", str(which), -1.0 if number % 7 == 6 else 1.0, number)


def memories(journal):
    levels = [level for skill in journal.learner.skills.values() for level in skill.levels]
    return [(level.profile, level.memory.to_arrays()["points"].tobytes()) for level in levels]


def test_a_crash_at_any_point_loses_nothing_and_changes_nothing(tmp_path):
    steady = Journal(Store(tmp_path / "steady", writable=False), SETTINGS)
    store = Store(tmp_path / "broken", writable=True)
    broken = Journal(store, SETTINGS)
    for number, experience in enumerate(experiences(130)):
        steady.record(experience)
        broken.record(experience)
        broken.tidy()
        if number in (0, 30, 99, 120):
            store.close()
            store = Store(tmp_path / "broken", writable=True)
            broken = Journal(store, SETTINGS)
    assert memories(broken) == memories(steady)
    assert len(store.all("experience", Experience)) == 30
    assert max(len(level.memory) for level in broken.learner.skills["word", "body"].levels) == 40
    assert len(broken.learner.clusters["word"]) == 20
    store.close()


def test_a_lesson_is_on_disk_as_soon_as_it_is_given(born, tmp_path):
    born().teach({"apple": "left", "fish": "right"})
    shutil.copytree(tmp_path / "brain", tmp_path / "as if killed")
    robot = type(born(learning=False))(tmp_path / "as if killed")
    assert robot.obeys("fish") == ["right"]
    robot.close()


def test_a_frozen_brain_obeys_and_changes_nothing(born, tmp_path):
    born().teach({"apple": "left"})
    robot = born(learning=False)
    before = {path: path.read_bytes() for path in (tmp_path / "brain").iterdir()}
    robot.teach({"apple": "right", "fish": "right"}, 5)
    assert (robot.obeys("apple"), robot.obeys("fish")) == (["left"], [])
    robot.close()
    assert {path: path.read_bytes() for path in (tmp_path / "brain").iterdir()} == before


def test_asking_a_brain_that_knows_no_action_loads_none_of_its_kernels(born, tmp_path):
    born().close()
    script = (
        "import pathlib, sys; from brain.folder import BrainFolder; from brain.sail import tree\n"
        "from brain.workers.registry import start_worker\n"
        "start_worker('associator', BrainFolder.open(pathlib.Path(sys.argv[1])), learning=False)\n"
        "assert not tree.nearest.signatures and 'cv2' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "brain"], check=True)
