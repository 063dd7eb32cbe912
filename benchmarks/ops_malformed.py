"""Sends a running brain messages that break the protocol, made by spoiling the real ones of a few lessons.

With --atheris N, which needs `pip install atheris`, it instead runs that fuzzer on the codec for N inputs.
"""

import asyncio
import logging
import math
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import msgspec
import psutil
import zmq

from benchmarks.ops_common import background, free_address, parser_for, records, report, until
from brain.folder import BrainFolder
from brain.workers.registry import WORKER_NAMES
from bus import loop
from bus.connection import Connection
from bus.hub import read_hello
from protocols.base import Message, check_pcm
from protocols.care import Edit, Forget
from protocols.codec import VERSION, Codec, Envelope, ProtocolError
from protocols.control import HELLO, REFUSED, Hello, pack
from protocols.health import Health
from protocols.mind import Matrix
from protocols.robot import Cue, Reward, Touch
from protocols.topics import DEFAULT_ROBOT, DELIMITER, TOPIC_OF, TOPICS, Topic
from toddle.inprocess import running
from toddle.live.runner import roster_of
from toddle.room import teacher

_BATCH = 100
_SENDER = 1
_FLAWS = {
    "truncated": 30,
    "wrong version": 20,
    "not finite": 20,
    "wrong type": 15,
    "noise": 14,
    "oversized": 1,
}


def real_frames(brain: Path) -> dict[Topic, bytes]:
    """Teaches the brain, and returns one frame of each topic that this took."""
    with running(BrainFolder.open_or_create(brain, senses="builtin"), learning=True) as runner:
        messages: list[Message] = list(runner.play(showing for _, showing in teacher.lessons(rounds=2)))
    concept = next(message.concept for message in reversed(messages) if getattr(message, "learned", False))
    messages += [
        Edit(id=1, change=Forget(concept=concept)),
        Touch(boot=1, t_s=1.0, values={"rein": 1.0}),
        Cue(boot=1, t_s=1.0, signal=Reward(value=1.0)),
    ]
    codec = Codec(DEFAULT_ROBOT)
    return {TOPIC_OF[type(message)]: codec.encode(message, _SENDER, 0) for message in messages}


def _places(value: Any) -> Iterator[tuple[Any, Any]]:
    """The container and key of each leaf."""
    for key in value if isinstance(value, dict) else range(len(value)):
        if isinstance(value[key], dict | list):
            yield from _places(value[key])
        else:
            yield value, key


def spoil(topic: Topic, frame: bytes, flaw: str, rng: random.Random) -> bytes:
    """Each result breaks the protocol by construction, whatever our codec makes of it."""
    prefix, _, packed = frame.partition(DELIMITER)
    if flaw == "truncated":
        return frame[: rng.randrange(1, len(frame))]
    if flaw == "noise":
        return rng.choice([b"\xff", prefix + DELIMITER]) + rng.randbytes(rng.randrange(200))
    envelope = msgspec.msgpack.decode(packed)
    if flaw == "oversized":
        envelope[4]["padding"] = bytes(topic.max_bytes)
    elif flaw == "wrong version":
        envelope[0] = rng.choice([0, -1, VERSION + 1, rng.getrandbits(40) + 2])
    else:
        leaves = list(_places(envelope))
        floats = [(holder, key) for holder, key in leaves if isinstance(holder[key], float)]
        if flaw == "not finite":
            holder, key = rng.choice(floats or leaves)
            holder[key] = rng.choice([math.nan, math.inf, -math.inf])
        else:
            holder, key = rng.choice(leaves)
            holder[key] = [[holder[key]]]
    return prefix + DELIMITER + msgspec.msgpack.encode(envelope)


async def flood(address: str, host: int, frames: dict[Topic, bytes], total: int) -> dict[str, Any]:
    rng = random.Random(0)
    refused: dict[str, int] = {}
    tally: Counter[str] = Counter()

    def note(envelope: Envelope[Message]) -> None:
        if isinstance(envelope.body, Health):
            refused[envelope.body.name] = envelope.body.refused
        elif envelope.sender == _SENDER:
            tally["got through"] += 1

    def accounted_for() -> int:
        for socket in sockets.values():
            while socket.poll(0):
                tally["refused by the hub"] += socket.recv().startswith(REFUSED)
        return tally["refused by the hub"] + witness.counts["refused"] + tally["got through"]

    def memory_mb() -> int:
        return round(sum(child.memory_info().rss for child in children) / 1e6)

    with ExitStack() as stack:
        kinds = [Health, *(topic.message for topic in frames)]
        witness = stack.enter_context(
            Connection(address, role="watcher", name="witness", hears=kinds, on_message=note)
        )
        await witness.joined(roster_of(WORKER_NAMES))
        children = psutil.Process(host).children()
        context = stack.enter_context(zmq.Context())
        sockets = {}
        for role in ("robot", "worker", "teacher"):
            socket = sockets[role] = stack.enter_context(context.socket(zmq.DEALER))
            socket.linger = 0
            socket.connect(f"tcp://{address}")
            socket.send(
                pack(HELLO, Hello(version=VERSION, role=role, robot=DEFAULT_ROBOT, name=f"bad {role}"))
            )
        await witness.joined([f"bad {role}" for role in sockets])
        memory = [memory_mb()]
        for sent in range(1, total + 1):
            topic = rng.choice(list(frames))
            (flaw,) = rng.choices(list(_FLAWS), list(_FLAWS.values()))
            if flaw == "oversized" and topic.max_bytes > 8 * 2**20:
                flaw = (
                    "truncated"  # The largest limit is the socket's own, which cuts the connection instead.
                )
            (role,) = topic.senders & sockets.keys()
            sockets[role].send(spoil(topic, frames[topic], flaw, rng))
            tally[f"sent {flaw}"] += 1
            if (
                sent % _BATCH == 0 or sent == total or topic.delivery == "video"
            ):  # Video would overtake itself.
                await until(lambda sent=sent: accounted_for() >= sent)
            if sent % (total // 4) == 0:
                memory.append(memory_mb())
        await until(lambda: refused.get("hub") == tally["refused by the hub"])
        await asyncio.sleep(1.5)
        return {
            **dict(sorted(tally.items())),
            "refused by a receiver that hears all": witness.counts["refused"],
            "refused, as each process reports": {name: refused[name] for name in ("hub", *WORKER_NAMES)},
            "memory at each quarter, MB": memory,
            "processes that ended": len(set(children) - set(psutil.Process(host).children())),
        }


def fuzz(frames: dict[Topic, bytes], corpus: Path, runs: int) -> None:
    import atheris

    codec = Codec(DEFAULT_ROBOT)
    own_checks = [topic.message.__post_init__ for topic in TOPICS if hasattr(topic.message, "__post_init__")]
    for function in {Codec.decode, Codec.encode, Matrix.__post_init__, check_pcm, read_hello, *own_checks}:
        atheris.instrument_func(function)  # The decoder beneath them is in C, and gives no coverage.

    def check(frame: bytes) -> None:
        with suppress(ProtocolError):
            read_hello(frame)
        try:
            envelope = codec.decode(frame)
        except ProtocolError:
            return
        assert codec.decode(codec.encode(envelope.body, envelope.sender, envelope.sequence)) == envelope

    hello = pack(HELLO, Hello(version=VERSION, role="watcher", robot="rex", name="x", hears=["audio"]))
    for number, frame in enumerate([hello, *frames.values()]):
        (corpus / str(number)).write_bytes(frame)
    atheris.Setup([sys.argv[0], str(corpus), f"-atheris_runs={runs}", "-seed=1", "-verbosity=0"], check)
    atheris.Fuzz()


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--atheris", type=int, metavar="N")
    options = parser.parse_args()
    logging.getLogger("toddle.bus").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        brain, address = Path(scratch, "brain"), free_address()
        frames = real_frames(brain)
        if options.atheris:
            fuzz(frames, Path(tempfile.mkdtemp(dir=scratch)), options.atheris)
        before = records(brain)
        with background(Path(scratch, "log"), "brain", "--brain", brain, "--hub", address) as host:
            figures = loop.run(flood(address, host.pid, frames, options.messages))
        figures["records changed"] = len(before.items() ^ records(brain).items())
        figures["lines logged"] = len(Path(scratch, "log").read_text().splitlines())
    memory = figures["memory at each quarter, MB"]
    report(
        figures,
        {
            "all are refused": "got through" not in figures,
            "no crash": not figures["processes that ended"],
            "no change": not figures["records changed"],
            "bounded memory": memory[-1] < memory[0] + 200,
        },
    )


if __name__ == "__main__":
    main()
