"""The one table of benchmarks, and what each needs."""

import shutil
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

_PIP = "pip install -r benchmarks/requirements.txt"
_SOURCES = {
    "pyaudio": 'pip install ".[audio]"',
    "chromium": "apt install chromium",
    "espeak-ng": "apt install espeak-ng",
    "ip": "apt install iproute2",
    "nft": "apt install nftables",
    "pacat": "apt install pulseaudio-utils",
    "pulseaudio": "apt install pulseaudio libasound2-plugins",
    "unshare": "apt install util-linux",
}
# The other buses look for machines on the network, so they get one that has only loopback.
_ON_LOOPBACK_ALONE = ("unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-")


@dataclass(frozen=True)
class Suite:
    name: str
    """Of its module."""
    measures: str
    data: bool = True
    modules: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    peers: tuple[str, ...] = ()
    """Modules that it can run without."""

    def lacking(self) -> list[str]:
        """What it cannot run without, each with how to get it."""
        return _with_sources(
            [*_absent(self.modules), *(each for each in self.tools if not shutil.which(each))]
        )

    def absent_peers(self) -> list[str]:
        return _with_sources(_absent(self.peers))

    def command(self, data: Path | None) -> list[str]:
        return [
            sys.executable,
            "-m",
            f"benchmarks.{self.name}",
            *(("--data", str(data)) if self.data else ()),
        ]


class BusSuite(Suite):
    def command(self, data: Path | None) -> list[str]:
        peers = [peer for peer in self.peers if find_spec(peer)]
        return (
            [*_ON_LOOPBACK_ALONE, *super().command(data), "--peers", *peers]
            if peers
            else super().command(data)
        )


def _absent(modules: tuple[str, ...]) -> list[str]:
    return [module for module in modules if not find_spec(module)]


def _with_sources(names: list[str]) -> list[str]:
    return [f"{name} ({_SOURCES.get(name, _PIP)})" for name in names]


_PSUTIL, _BROWSER = ("psutil",), {"modules": ("playwright",), "tools": ("chromium",)}

SUITES = (
    Suite("naming", "Learning names from one teacher, beside nearest neighbours"),
    Suite("strangers", "New voices, clutter and noise", modules=("hmmlearn",), tools=("espeak-ng",)),
    Suite("bystanders", "What a teacher's face in view costs"),
    Suite("flicker", "What learned transitions are worth on spoiled video"),
    Suite("hands_free", "What is learned and done when no key is held"),
    Suite("room_senses", "The direction of a voice, and depth"),
    Suite("sail_actions", "The horse, the receptionist and two-word commands"),
    Suite("sail_untaught", "How often a word that was never taught moves the robot"),
    Suite("sail_reward", "Commands taught by reward alone"),
    Suite("naming_speed", "teach, ask and demo against real time"),
    Suite("commands", "Time and memory of each command, on small and large inputs", **_BROWSER),
    Suite("startup", "How long the help, a warm brain and the first run take", data=False),
    Suite(
        "python_names",
        "Each public Python name, on small and large inputs",
        data=False,
        modules=("psutil", "pytest"),
        peers=("hmmlearn", "usearch"),
    ),
    Suite("reaction", "From the end of a spoken command to the action"),
    Suite("many_robots", "How many live robots are served in time", modules=_PSUTIL),
    Suite("throughput", "The whole brain on one core, with stereo video and sound"),
    Suite("live_pace", "Whether pretrained senses keep up with live video", modules=_PSUTIL),
    Suite(
        "hmm_speed",
        "The HMMs' speed, beside three libraries",
        data=False,
        modules=("hmmlearn",),
        peers=("pomegranate", "dynamax"),
    ),
    Suite("hmm_speech", "How soon online learning matches hmmlearn on speech", modules=("hmmlearn",)),
    Suite("hmm_endurance", "The HMMs on ten million hostile samples", data=False, modules=_PSUTIL),
    Suite("memory_speed", "The associative memory, beside two indexes", modules=("hnswlib", "usearch")),
    BusSuite(
        "bus_speed",
        "Round trips and message rates, beside two buses",
        data=False,
        tools=("unshare", "ip"),
        peers=("zenoh", "dora"),
    ),
    Suite(
        "onboard_load",
        "What the robot's daemon costs",
        modules=("psutil", "pyaudio", "pytest"),
        tools=("pulseaudio", "pacat"),
    ),
    Suite("onboard_stop", "How soon the wheels stop", data=False, modules=("psutil", "pytest")),
    Suite("monitor_page", "The page's frame rate and delay", data=False, **_BROWSER),
    Suite("monitor_load", "What monitors cost a live brain", data=False, modules=_PSUTIL),
    Suite("ops_kills", "Lessons kept through 100 kills", data=False, modules=_PSUTIL),
    Suite("ops_full_disk", "Lessons kept on a full disk", data=False, tools=("unshare",)),
    Suite("ops_network", "A robot behind a bad link", data=False, tools=("unshare", "ip", "nft")),
    Suite("ops_malformed", "100,000 messages that break the protocol", data=False, modules=_PSUTIL),
    Suite("ops_life", "Eight hours of simulated life", data=False, modules=_PSUTIL),
)
