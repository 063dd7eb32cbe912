"""Round trip and message rate through the typed API and the hub, beside other buses. Linux only.

    python -m benchmarks.bus_speed

A driver, a hub or router, and an echo each have a process, and all share one core. "locked" is Toddle
with CURVE. "xpub" is bare bytes through an XSUB/XPUB loop that checks nothing: the least that a Python hub on
ZeroMQ can cost.

zenoh and dora-rs look for other machines by default, so they run only where loopback is the only network:

    pip install eclipse-zenoh dora-rs dora-rs-cli
    unshare -rn sh -c 'ip link set lo up && python -m benchmarks.bus_speed --peers zenoh dora'
"""

import argparse
import asyncio
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

SIZES = (256, 50_000)
ROUND_TRIPS = 2000
BURSTS, BURST_MESSAGES = 30, 200
PATIENCE_S = 30
ANSWER, SILENT = b"\1", b"\0"  # The first byte of a payload tells the echo what to do.


def bursts(result: Path) -> Iterator[list[bytes]]:
    """The driver sends each burst, and comes back for the next once its last payload has been echoed."""
    figures = {}
    for size in SIZES:
        answered, silent = ANSWER * size, SILENT * size
        medians_s = []
        for count, burst in (
            (ROUND_TRIPS, [answered]),
            (BURSTS, [silent] * (BURST_MESSAGES - 1) + [answered]),
        ):
            spent_s = []
            for _ in range(count):
                start_s = time.perf_counter()
                yield burst
                spent_s.append(time.perf_counter() - start_s)
            medians_s.append(statistics.median(spent_s))
        figures[size] = (1e6 * medians_s[0], BURST_MESSAGES / medians_s[1])
    result.with_suffix(".part").write_text(json.dumps(figures))
    result.with_suffix(".part").rename(result)


def behaviour(side: str, result: Path, send: Callable[[bytes], object]) -> Callable[[bytes], None]:
    """What a side does with each payload. Call the driver's once to set it going."""
    script = bursts(result)

    def drive(_: bytes) -> None:
        for payload in next(script, ()):
            send(payload)

    def echo(payload: bytes) -> None:
        if payload[:1] == ANSWER:
            send(payload)

    return drive if side == "driver" else echo


def start(side: str, react: Callable[[bytes], None]) -> None:
    if side == "driver":
        time.sleep(2)  # for subscriptions to spread
        react(b"")


def toddle_side(side: str, port: int, result: Path, *, locked: bool = False) -> None:
    from bus import loop
    from bus.connection import Connection
    from bus.hub import Hub
    from protocols.mind import Sighting
    from protocols.robot import Audio

    address = f"127.0.0.1:{port}"
    os.environ["TODDLE_KEYS"] = str(result.with_name("keys"))

    def send_audio(payload):
        connection.publish(Audio(boot=1, t_s=1.0, pcm=payload))

    def send_sighting(payload):
        connection.publish(Sighting(boot=1, t_s=1.0, key="", states={}, summary=None, crop_jpeg=payload))

    async def main():
        nonlocal connection
        if side == "middle":
            Hub(address, locked=locked)
        elif side == "echo":
            react = behaviour(side, result, send_sighting)
            connection = Connection(
                address, role="worker", name=side, hears=[Audio], on_message=lambda it: react(it.body.pcm)
            )
        else:
            react = behaviour(side, result, send_audio)
            connection = Connection(
                address, role="robot", name=side, hears=[Sighting], on_message=lambda it: react(it.body)
            )
            await connection.joined(["echo"])
            react(b"")
        await asyncio.Event().wait()

    connection = None
    try:
        loop.run(main())
    except KeyboardInterrupt:
        os._exit(0)


def xpub_side(side: str, port: int, result: Path) -> None:
    import uvloop
    import zmq

    from bus.sockets import NOW, Reader

    async def main():
        context = zmq.Context()
        if side == "middle":
            incoming, outgoing = context.socket(zmq.XSUB), context.socket(zmq.XPUB)
            incoming.bind(f"tcp://127.0.0.1:{port}")
            outgoing.bind(f"tcp://127.0.0.2:{port}")
            incoming.send(b"\1")
            Reader(incoming, lambda: outgoing.send(incoming.recv(NOW), NOW))
        else:
            mine, theirs = (b"d", b"e") if side == "driver" else (b"e", b"d")
            outgoing, incoming = context.socket(zmq.PUB), context.socket(zmq.SUB)
            outgoing.connect(f"tcp://127.0.0.1:{port}")
            incoming.connect(f"tcp://127.0.0.2:{port}")
            incoming.subscribe(theirs)
            react = behaviour(side, result, lambda payload: outgoing.send(mine + payload, NOW))
            Reader(incoming, lambda: react(incoming.recv(NOW)[1:]))
            start(side, react)
        await asyncio.Event().wait()

    uvloop.run(main())


def zenoh_side(side: str, port: int, result: Path) -> None:
    import zenoh

    endpoints = {"endpoints": [f"tcp/127.0.0.1:{port}"]}
    place = {"mode": "router", "listen": endpoints}
    if side != "middle":
        place = {"mode": "client", "connect": {**endpoints, "timeout_ms": -1}}
    no_discovery = {"multicast": {"enabled": False}, "gossip": {"enabled": False}}
    session = zenoh.open(zenoh.Config.from_json5(json.dumps({**place, "scouting": no_discovery})))
    if side == "middle":
        threading.Event().wait()
    publisher = session.declare_publisher(side, congestion_control=zenoh.CongestionControl.BLOCK)
    subscriber = session.declare_subscriber("echo" if side == "driver" else "driver")
    react = behaviour(side, result, publisher.put)
    start(side, react)
    for sample in subscriber:
        react(sample.payload.to_bytes())


def dora_side(side: str, port: int, result: Path) -> None:
    from dora import Node

    node = Node()
    react = behaviour(side, result, lambda payload: node.send_output("out", payload))
    start(side, react)
    for event in node:
        if event["type"] == "INPUT":
            react(event["value"].buffers()[1].to_pybytes())


BUSES = {
    "toddle": toddle_side,
    "locked": partial(toddle_side, locked=True),
    "xpub": xpub_side,
    "zenoh": zenoh_side,
    "dora": dora_side,
}


def commands(bus: str, result: Path) -> list[list[str]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def command(side: str) -> list[str]:
        return [sys.executable, "-m", "benchmarks.bus_speed", "--side", bus, side, str(port), str(result)]

    if bus != "dora":
        return [command(side) for side in ("middle", "echo", "driver")]
    nodes = [
        {
            "id": side,
            "path": "/usr/bin/env",
            "args": " ".join([f"PYTHONPATH={Path(__file__).parents[1]}", *command(side)]),
            "inputs": {"in": {"source": f"{other}/out", "queue_size": 1000}},
            "outputs": ["out"],
        }
        for side, other in (("driver", "echo"), ("echo", "driver"))
    ]
    flow = result.with_name("flow.yml")
    flow.write_text(json.dumps({"nodes": nodes}))
    return [[str(Path(sys.executable).with_name("dora")), "run", "--log-level", "error", str(flow)]]


def attempt(bus: str) -> dict[str, list[float]] | None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        result = Path(folder) / "result.json"
        processes = []
        for command in commands(bus, result):
            processes.append(stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL)))
            stack.callback(processes[-1].terminate)
        deadline_s = time.monotonic() + PATIENCE_S
        while not result.exists():
            if time.monotonic() > deadline_s or any(process.poll() is not None for process in processes):
                return None
            time.sleep(0.2)
        return json.loads(result.read_text())


def measure(bus: str) -> dict[str, list[float]]:
    """A run that loses a message never ends, so it is said to have stalled, and made again."""
    for _ in range(3):
        if figures := attempt(bus):
            return figures
        print(f"A run of {bus} stalled.", flush=True)
    sys.exit(f"{bus} gave no result")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peers", nargs="*", choices=["zenoh", "dora"], default=[])
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--side", nargs=4, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.side:
        bus, side, port, result = arguments.side
        return BUSES[bus](side, int(port), Path(result))
    if arguments.peers and [name for _, name in socket.if_nameindex()] != ["lo"]:
        parser.error("--peers needs a network namespace with loopback alone: see --help")
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    buses = ["toddle", "locked", "xpub", *arguments.peers]
    runs = [{bus: measure(bus) for bus in buses} for _ in range(arguments.repeats)]
    print(
        f"Medians, best of {arguments.repeats} interleaved runs. Ratios are Toddle's figure over the row's."
    )
    print(f"{'bytes':>6} {'bus':7} {'round trip':>11} {'ratio':>6} {'messages/s':>11} {'ratio':>6}")
    for size in map(str, SIZES):
        trips_us = {bus: min(run[bus][size][0] for run in runs) for bus in buses}
        rates_hz = {bus: max(run[bus][size][1] for run in runs) for bus in buses}
        for bus in buses:
            print(
                f"{size:>6} {bus:7} {trips_us[bus]:8.0f} µs {trips_us['toddle'] / trips_us[bus]:6.2f}"
                f" {rates_hz[bus]:11,.0f} {rates_hz['toddle'] / rates_hz[bus]:6.2f}"
            )
    return None


if __name__ == "__main__":
    main()
