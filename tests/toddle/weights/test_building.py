"""Each run sees only a mock hub, and is a fresh process since the client reads its environment once."""

import hashlib
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from brain.senses.encoders import PictureEncoder, SpeechEncoder
from tests.toddle.weights.random_models import WIDTH, write_dinov2, write_whisper
from toddle.weights.building import PUBLISHED

PREPARE = """
import dataclasses, pathlib, sys
import platformdirs
cache, folder, *checksums = sys.argv[1:]
platformdirs.user_cache_path = lambda name: pathlib.Path(cache)
from protocols.errors import ToddleError
from toddle.weights import prepare_encoders
for sense, checksum in zip(("hearing", "sight"), checksums):
    from toddle.weights.building import PUBLISHED
    PUBLISHED[sense] = dataclasses.replace(PUBLISHED[sense], sha256=checksum)
try:
    paths = prepare_encoders(pathlib.Path(folder) if folder else None)
except ToddleError as error:
    sys.exit(f"Refused: {error}")
heavy = {"huggingface_hub", "numpy", "onnx"} & set(sys.modules)
print(paths["hearing"], paths["sight"], "heavy" if heavy else "light", sep="\\n")
"""


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A folder with a copy of each repository, and the checksums of its random weights."""
    folder, checksums = tmp_path_factory.mktemp("published"), []
    for model, write in zip(PUBLISHED.values(), (write_whisper, write_dinov2), strict=True):
        path = folder / model.repository / model.file
        path.parent.mkdir(parents=True)
        write(path)
        checksums.append(hashlib.sha256(path.read_bytes()).hexdigest())
    return folder, checksums


@pytest.fixture
def hub(published):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.server.requests.append((self.command, self.path))
            for model in PUBLISHED.values():
                if (
                    self.server.up
                    and self.path == f"/{model.repository}/resolve/{model.revision}/{model.file}"
                ):
                    content = (published[0] / model.repository / model.file).read_bytes()
                    self.send_response(200)
                    self.send_header("X-Repo-Commit", model.revision)
                    self.send_header("ETag", hashlib.sha256(content).hexdigest())
                    self.send_header("Content-Length", str(len(content)))
                    self.end_headers()
                    return content
            self.send_error(404 if self.server.up else 503)
            return b""

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.up = [], True
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def prepare(tmp_path, hub, published):
    def run(folder="", checksums=published[1], **variables):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        environment |= {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path / "hub"),
            "no_proxy": "127.0.0.1",
        }
        command = [sys.executable, "-c", PREPARE, tmp_path / "cache", folder, *checksums]
        return subprocess.run(command, env=environment | variables, capture_output=True, text=True)

    return run


def assert_working(result):
    assert result.returncode == 0, result.stderr
    hearing, sight = map(Path, result.stdout.splitlines()[:2])
    assert SpeechEncoder(hearing).frames(np.ones(8000, np.float32)).shape == (25, WIDTH)
    assert PictureEncoder(sight).describe(np.zeros((30, 40, 3), np.uint8)).shape == (WIDTH,)
    assert set(hearing.parent.iterdir()) == {hearing, sight}


def test_it_downloads_once_and_then_needs_neither_the_hub_nor_heavy_imports(prepare, hub):
    assert_working(prepare())
    assert sum(method == "GET" and "/resolve/" in path for method, path in hub.requests) == 2
    hub.requests.clear()
    again = prepare(checksums=())
    assert_working(again)
    assert again.stdout.endswith("light\n")
    assert not hub.requests


def test_a_lost_encoder_is_rebuilt_offline_from_the_earlier_download(prepare):
    Path(prepare().stdout.splitlines()[1]).unlink()
    assert_working(prepare(HF_HUB_OFFLINE="1"))


def test_a_folder_stands_in_for_the_hub(prepare, hub, published):
    assert_working(prepare(published[0]))
    assert not hub.requests


def assert_refused(result, *words):
    assert result.stderr.startswith("Refused: "), result.stderr
    for word in words:
        assert word in result.stderr


def test_offline_the_error_names_the_cause_and_the_way_out(prepare, hub):
    assert_refused(prepare(HF_HUB_OFFLINE="1"), "Xenova/whisper-tiny", "offline", "--senses builtin")
    assert not hub.requests


def test_an_unreachable_hub_is_reported(prepare):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = prepare(HF_ENDPOINT=f"http://127.0.0.1:{deaf.getsockname()[1]}")
    assert_refused(result, "Cannot download", "--senses builtin")


def test_a_failing_hub_is_not_asked_over_and_over(prepare, hub):
    hub.up = False
    assert_refused(prepare(), "503", "--senses builtin")
    assert sum("/resolve/" in path for _, path in hub.requests) == 1


def test_a_folder_without_the_weights_is_named(prepare, tmp_path):
    assert_refused(prepare(tmp_path / "nowhere"), "no encoder_model.onnx", "nowhere")


def test_other_weights_never_reach_the_cache(prepare, published, tmp_path):
    assert_refused(prepare(published[0], checksums=()), "is damaged, or is not", "Xenova/whisper-tiny")
    assert not (tmp_path / "cache").exists()


def test_a_cache_that_cannot_be_written_is_named(prepare, published, tmp_path):
    (tmp_path / "cache").touch()
    assert_refused(prepare(published[0]), "Cannot keep the hearing encoder")
