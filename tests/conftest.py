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


@pytest.fixture(autouse=True, scope="session")
def _apart_from_the_user(tmp_path_factory):
    """No test sees the user's keys or encoders, or downloads any, unless it was opted into."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TODDLE_KEYS", str(tmp_path_factory.getbasetemp() / "keys"))
        if not os.environ.get("TODDLE_TEST_TRANSFORMERS"):
            patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
            patch.setenv("HF_HUB_OFFLINE", "1")
        yield
