"""The real thing, in containers. Set TODDLE_TEST_DOCKER=1 to run it, as root.

TODDLE_BASE_IMAGE names a base to reuse. Without it, one is made with debootstrap.
"""

import json
import os
import secrets
import shutil
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from brain.workers.registry import WORKER_NAMES

pytestmark = pytest.mark.skipif(
    not os.environ.get("TODDLE_TEST_DOCKER"), reason="TODDLE_TEST_DOCKER is not set"
)

ROOT = Path(__file__).parents[2]
SERVICES = ("hub", *WORKER_NAMES, "monitor")
WRITE_EXAM = "import pathlib, toddle.room.teacher as t; t.write_lessons(pathlib.Path('/tmp/exam'), exam=True)"


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, cwd=ROOT, **options)
    assert result.returncode == 0, f"{command}\n{result.stdout[-4000:]}\n{result.stderr[-4000:]}"
    return result.stdout


def tools():
    """Whichever of the two are installed. With both, one brings the brain up and the other brings it back."""
    found = [["docker-compose"]] if shutil.which("docker-compose") else []
    if subprocess.run(["docker", "compose", "version"], capture_output=True, check=False).returncode == 0:
        found.append(["docker", "compose"])
    return found


class Project:
    def __init__(self):
        self.name = f"toddletest{secrets.token_hex(4)}"
        self.tool = tools()[0]
        self.environment = os.environ | {
            "TODDLE_BASE_IMAGE": os.environ.get("TODDLE_BASE_IMAGE", f"{self.name}-base"),
            "TODDLE_IMAGE": self.name,
            "TODDLE_SENSES": "builtin",
            "TODDLE_SPEED": "inf",
            "TODDLE_HUB_PORT": "127.0.0.1:",
            "TODDLE_MONITOR_PORT": "127.0.0.1:",
        }

    def compose(self, *arguments):
        return run(*self.tool, "--project-name", self.name, *arguments, env=self.environment)

    def containers(self):
        ids = run("docker", "ps", "-aq", "--filter", f"label=com.docker.compose.project={self.name}").split()
        found = json.loads(run("docker", "inspect", *ids))
        return {container["Config"]["Labels"]["com.docker.compose.service"]: container for container in found}

    def wait_until(self, condition):
        deadline_s = time.monotonic() + 300
        while not condition(containers := self.containers()):
            crashed = any(container["RestartCount"] > 2 for container in containers.values())
            assert time.monotonic() < deadline_s and not crashed, self.logs()
            time.sleep(1)
        return containers

    def wait_until_healthy(self):
        return self.wait_until(
            lambda c: all(c[name]["State"]["Health"]["Status"] == "healthy" for name in SERVICES)
        )

    def logs(self):
        return self.compose("--profile", "demo", "logs", "--no-color")

    def inside(self, service, *command):
        return run("docker", "exec", self.containers()[service]["Id"], *command)


@pytest.fixture
def project():
    project = Project()
    images = [project.name]
    if "TODDLE_BASE_IMAGE" not in os.environ:
        images.append(project.environment["TODDLE_BASE_IMAGE"])
        run("deploy/docker/make-base-image", images[-1])
    yield project
    project.compose("--profile", "demo", "down", "--volumes", "--timeout", "0")
    run("docker", "rmi", "--force", *images)


@pytest.mark.timeout(1200)
def test_the_brain_learns_the_demos_lessons_and_knows_them_after_down_and_up(project):
    project.compose("--profile", "demo", "up", "--detach")
    project.wait_until_healthy()
    containers = project.wait_until(lambda containers: containers["robot"]["State"]["Status"] == "exited")
    logs = project.logs()
    assert "Lessons: 60 learned, 0 not learned" in logs
    assert not any(container["RestartCount"] for container in containers.values()), logs
    assert project.inside("hub", "id", "-u") == "10001\n"
    keys = json.loads(project.inside("hub", "cat", "/keys/hub/secrets.json")).values()
    assert not any(secret in logs for secret in (*keys, "toddle1."))
    offline = {"TODDLE_SENSES": "pretrained", "HF_HUB_OFFLINE": "1", "XDG_DATA_HOME": "/tmp"}
    with pytest.raises(AssertionError, match=r"(?s)Cannot download.*variable TODDLE_SENSES"):
        project.inside("touch", "env", *map("=".join, offline.items()), "toddle-service", "birth")
    taught = project.inside("concepts", "toddle", "concepts", "list")
    project.compose("--profile", "demo", "down")

    project.tool = tools()[-1]
    project.compose("up", "--detach")
    containers = project.wait_until_healthy()
    assert project.inside("concepts", "toddle", "concepts", "list") == taught
    project.inside("concepts", "python", "-c", WRITE_EXAM)
    exam = json.loads(project.inside("concepts", "toddle", "exam", "/tmp/exam", "--json"))
    print(f"picking after down and up: {exam['picking']}")
    assert exam["picking"] > 0.8
    (published,) = containers["monitor"]["NetworkSettings"]["Ports"]["7472/tcp"]
    with pytest.raises(urllib.error.HTTPError, match=r"40[13]"):
        urllib.request.urlopen(f"http://127.0.0.1:{published['HostPort']}/metrics")
