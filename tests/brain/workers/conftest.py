import shutil

import pytest

from tests.brain.workers.nursery import Brain


@pytest.fixture
def newborn(tmp_path):
    with Brain.at(tmp_path / "newborn") as brain:
        yield brain


@pytest.fixture(scope="session")
def _schooled(tmp_path_factory):
    with Brain.at(tmp_path_factory.mktemp("schooled")) as brain:
        return brain.folder.path, brain.teach(["apple", "teapot", "rocket"], range(4))


@pytest.fixture
def concept(_schooled):
    """The concept of each toy that `brain` knows."""
    return _schooled[1]


@pytest.fixture
def resting(_schooled, tmp_path):
    return shutil.copytree(_schooled[0], tmp_path / "brain")


@pytest.fixture
def brain(resting):
    """It has been shown an apple, a teapot and a rocket, four times each."""
    with Brain.at(resting) as brain:
        yield brain
