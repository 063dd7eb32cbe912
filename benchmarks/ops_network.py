"""A paired robot behind a bad link: a blackout, too much video, and a frozen monitor.

Needs Linux, iproute2 and nftables. The hub and the robot each get a network namespace, joined by a veth pair
and to nothing else. They share the monotonic clock, so a message's age is the time since its stamp. Sound is
stamped as it is sent.
"""

import asyncio
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.ops_common import background, enter_namespace, parser_for, report, until
from bus import loop
from bus.connection import Connection
from bus.keys import Grant, Keyring
from protocols.base import Message
from protocols.codec import Envelope
from protocols.health import Health
from protocols.robot import Audio, Frame

_HUB_IP, _ROBOT_IP, _PORT = "10.74.71.1", "10.74.71.2", 7471
_LINK_MBIT = 6
_FRAME_HZ, _BLOCK_S = 30, 0.02
_FRAME_BYTES = 2 * _LINK_MBIT * 10**6 // 8 // _FRAME_HZ
_STALE_S = 0.5
_DROP_ALL = (
    "add table netdev cut; "
    "add chain netdev cut in {{ type filter hook ingress device {} priority 0; policy drop; }}"
)


async def be_the_robot() -> None:
    async def every(interval_s: float, kind: type[Audio | Frame], **fields: bytes) -> None:
        while True:
            await asyncio.sleep(interval_s - time.monotonic() % interval_s + 0.001)
            robot.publish(kind(boot=robot.boot, t_s=time.monotonic(), **fields))

    with Connection(f"{_HUB_IP}:{_PORT}", role="robot", name="onboard") as robot:
        await asyncio.gather(
            every(_BLOCK_S, Audio, pcm=bytes(640)), every(1 / _FRAME_HZ, Frame, jpeg=os.urandom(_FRAME_BYTES))
        )


def shell(command: str, inside: int | None = None) -> None:
    entry = ["nsenter", "--target", str(inside), "--net"] if inside else []
    subprocess.run([*entry, "sh", "-ec", command], check=True)


async def measure(scratch: Path, robot: int, blackout_s: float, window_s: float) -> dict[str, float]:
    arrivals: dict[type[Message], list[tuple[float, float]]] = defaultdict(list)
    hub_dropped = [0]

    def note(envelope: Envelope[Message]) -> None:
        if isinstance(body := envelope.body, Audio | Frame):
            arrivals[type(body)].append((now_s := time.monotonic(), now_s - body.t_s))
        elif isinstance(body, Health) and body.name == "hub" and "frame" in body.flows:
            hub_dropped.append(body.flows["frame"].dropped)

    async def watch(case: str) -> dict[str, float]:
        arrivals.clear()
        await asyncio.sleep(window_s)
        ages_ms = 1000 * np.array(arrivals[Audio])[:, 1]
        return {
            f"{case}: audio age, median ms": np.median(ages_ms),
            f"{case}: audio age, worst ms": ages_ms.max(),
            f"{case}: audio blocks a second": len(ages_ms) / window_s,
            f"{case}: frames a second": len(arrivals[Frame]) / window_s,
        }

    local = f"127.0.0.1:{_PORT}"
    with Connection(
        local, role="watcher", name="listener", hears=[Audio, Frame, Health], on_message=note
    ) as listener:
        await until(lambda: arrivals[Audio] and arrivals[Frame])
        figures = await watch("clear link")

        with background(scratch / "log", "record", scratch / "all.mcap", "--hub", local) as monitor:
            await until(lambda: {"recorder", "recorder.video"} <= set(listener.members))
            monitor.send_signal(signal.SIGSTOP)
            try:
                figures |= await watch("frozen monitor")
            finally:
                monitor.send_signal(signal.SIGCONT)
        figures["frozen monitor: frames that the hub dropped"] = hub_dropped[-1]

        # Packets vanish as they arrive, so neither sender is told.
        await asyncio.to_thread(shell, f"nft '{_DROP_ALL.format('hub')}'")
        await asyncio.to_thread(shell, f"nft '{_DROP_ALL.format('robot')}'", robot)
        await asyncio.sleep(blackout_s)
        arrivals.clear()
        await asyncio.to_thread(shell, "nft delete table netdev cut", robot)
        restored_s = time.monotonic()
        await asyncio.to_thread(shell, "nft delete table netdev cut")
        await until(lambda: arrivals[Audio] and arrivals[Frame])
        await asyncio.sleep(1)
        after = arrivals[Audio] + arrivals[Frame]
        figures["blackout: both streams back, s"] = (
            max(arrivals[kind][0][0] for kind in (Audio, Frame)) - restored_s
        )
        figures["blackout: stale messages"] = sum(age_s > _STALE_S for _, age_s in after)

        await asyncio.to_thread(
            shell, f"tc qdisc add dev robot root tbf rate {_LINK_MBIT}mbit burst 3k latency 2s", robot
        )
        return figures | await watch("video at twice the bandwidth")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--blackout-s", type=float, default=10.0)
    parser.add_argument("--window-s", type=float, default=10.0, help="how long each case is watched")
    parser.add_argument("--robot", action="store_true", help="used by the benchmark itself")
    options = parser.parse_args()
    enter_namespace("--net")
    if options.robot:
        loop.run(be_the_robot())
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        os.environ["TODDLE_KEYS"] = str(scratch / "hub")
        ticket = Keyring().enrol(Grant("pi", "robot", "toddle"), f"{_HUB_IP}:{_PORT}")
        os.environ["TODDLE_KEYS"] = str(scratch / "robot")
        Keyring().keep(ticket)
        itself = ["unshare", "--net", sys.executable, "-m", "benchmarks.ops_network", "--robot"]
        with background(scratch / "log", command=itself) as robot:
            os.environ["TODDLE_KEYS"] = str(scratch / "hub")
            while Path(f"/proc/{robot.pid}/ns/net").readlink() == Path("/proc/self/ns/net").readlink():
                time.sleep(0.01)
            shell(f"ip link set lo up; ip link add name hub type veth peer name robot netns {robot.pid}")
            shell(f"ip address add {_HUB_IP}/30 dev hub; ip link set dev hub up")
            shell(f"ip address add {_ROBOT_IP}/30 dev robot; ip link set dev robot up", robot.pid)
            with background(scratch / "log", "brain", "hub", "--hub", f"0.0.0.0:{_PORT}"):
                figures = loop.run(measure(scratch, robot.pid, options.blackout_s, options.window_s))
    report(
        {name: round(float(value), 2) for name, value in figures.items()},
        {
            "fresh within 1 s": figures["blackout: both streams back, s"] < 1,
            "nothing stale": not figures["blackout: stale messages"],
            "audio under 100 ms old": figures["video at twice the bandwidth: audio age, worst ms"] < 100,
            "a frozen monitor delays no one": figures["frozen monitor: audio age, worst ms"] < 100,
        },
    )


if __name__ == "__main__":
    main()
