"""The health of each process and stream."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

from brain.workers.registry import WORKER_NAMES
from bus.connection import VIDEO_SUFFIX
from protocols.health import Flow, Health
from protocols.topics import TOPICS

MONITOR = "monitor"
"""How the name of each of a monitor's connections begins."""
_EXPECTED = ("hub", "onboard", *WORKER_NAMES)
_STALLED_S = 3.5  # Three reports missed, and time for the third to arrive.


class Process(NamedTuple):
    name: str
    state: str
    """"up", "stalled" or "gone"."""
    connections: int
    age_s: float | None
    """Since its last report."""
    rate_hz: float
    dropped: int
    latency_s: float
    refused: int


class Stream(NamedTuple):
    name: str
    rate_hz: float
    age_s: float | None
    """Since its last message. Good to a second for a stream that the monitor itself does not take."""
    dropped: int
    latency_s: float


def absent_workers(members: Collection[str]) -> list[str]:
    return [name for name in WORKER_NAMES if name not in members]


class Vitals:
    def __init__(self, heard_topics: Collection[str]) -> None:
        self._heard_topics = heard_topics
        self._reports: dict[str, tuple[float, Health]] = {}
        self._last_s: dict[str, float] = {}

    def note_message(self, topic: str, now_s: float) -> None:
        self._last_s[topic] = now_s

    def note_health(self, health: Health, now_s: float) -> None:
        self._reports[health.name] = now_s, health
        for topic, flow in health.flows.items():
            if flow.rate_hz > 0 and topic not in self._heard_topics:
                self._last_s[topic] = now_s

    def processes(self, members: Collection[str], now_s: float) -> list[Process]:
        """The robot and its brain, there or not, and whoever else is connected but monitors."""
        present = Counter(name for name in members if not name.endswith(VIDEO_SUFFIX))
        present["hub"] = int(bool(members))
        self._reports = {name: each for name, each in self._reports.items() if name in (*present, *_EXPECTED)}
        others = sorted(name for name in present if not name.startswith(MONITOR))
        rows = []
        for name in dict.fromkeys((*_EXPECTED, *others)):
            reported_s, health = self._reports.get(name, (None, Health(name=name, flows={}, refused=0)))
            age_s = None if reported_s is None else now_s - reported_s
            state = "gone" if not present[name] else "stalled" if (age_s or 0) > _STALLED_S else "up"
            live = list(health.flows.values()) if state == "up" else []
            rate_hz, latency_s = sum(flow.rate_hz for flow in live), _worst_latency_s(live)
            dropped = health.unsent + sum(flow.dropped for flow in health.flows.values())
            rows.append(
                Process(name, state, present[name], age_s, rate_hz, dropped, latency_s, health.refused)
            )
        return rows

    def streams(self, now_s: float) -> list[Stream]:
        """Each as its takers report it. What monitors drop or spend says nothing of the brain."""
        rates: dict[str, float] = defaultdict(float)
        taken: dict[str, list[Flow]] = defaultdict(list)
        for reported_s, health in self._reports.values():
            for topic, flow in health.flows.items() if now_s - reported_s < _STALLED_S else ():
                rates[topic] = max(rates[topic], flow.rate_hz)
                if not health.name.startswith((MONITOR, "hub")):  # The hub's drops are its hearers' too.
                    taken[topic].append(flow)
        return [
            Stream(
                name,
                rates[name],
                now_s - self._last_s[name] if name in self._last_s else None,
                sum(flow.dropped for flow in taken[name]),
                _worst_latency_s(taken[name]),
            )
            for name in (topic.name for topic in TOPICS)
            if name in self._last_s or name in ("audio", "frame")
        ]


def _worst_latency_s(flows: list[Flow]) -> float:
    return max((flow.latency_s for flow in flows), default=0.0)
