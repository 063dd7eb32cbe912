import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings and photographs, which is not part of the repository."""
    folder = Path(os.environ.get("TODDLE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real data: set TODDLE_DATA (see docs/benchmarks.md)")
    return folder


@pytest.fixture(autouse=True)
def _own_keys(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TODDLE_KEYS", str(tmp_path_factory.getbasetemp() / "keys"))
