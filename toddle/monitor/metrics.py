"""What `/metrics` tells Prometheus."""

from collections.abc import Iterable, Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from toddle.monitor.observer import Observer

_SWITCHES = ("stopped", "armed", "muted", "paused", "reward_mode")
# For each field of a process or a stream: the metric's name and its help. A name in "_total" is a counter.
_COLUMNS = {
    "rate_hz": ("rate_hertz", "Messages a second."),
    "age_s": ("age_seconds", "Time since it was last heard from."),
    "latency_s": ("latency_seconds", "The longest spent on one message in the last second."),
    "dropped": ("dropped_total", "Messages missed."),
    "refused": ("refused_total", "Malformed or forbidden messages."),
}


class Metrics(Collector):
    def __init__(self, observer: Observer, pages: int) -> None:
        self._observer, self._pages = observer, pages

    def collect(self) -> Iterator[Metric]:
        observer, status = self._observer, self._observer.clock.status
        processes, streams = observer.health()
        concepts = None if observer.library.source is None else len(observer.library.cards)
        yield self._family("robot_up", "Whether the robot is reporting.", "", [("", status is not None)])
        yield self._family("concepts", "Concepts in the brain.", "", [("", concepts)])
        yield self._family("pages", "Pages open on this monitor.", "", [("", self._pages)])
        switches = [(name, getattr(status, name, None)) for name in _SWITCHES]
        yield self._family("switch", "The robot's switches.", "switch", switches)
        lessons = [(str(learned).lower(), observer.lessons_learned[learned]) for learned in (True, False)]
        yield self._family("lessons_total", "Lessons that this monitor has seen.", "learned", lessons)
        actions = observer.action_outcomes.items()
        yield self._family("actions_total", "The brain's actions.", "outcome", actions)
        alive = [(process.name, process.state == "up") for process in processes]
        yield self._family("process_up", "Whether it is connected and reporting.", "process", alive)
        for label, rows in (("process", processes), ("stream", streams)):
            for field, (name, text) in _COLUMNS.items():
                if samples := [(row.name, getattr(row, field)) for row in rows if field in row._fields]:
                    yield self._family(f"{label}_{name}", text, label, samples)

    def _family(
        self, name: str, text: str, label: str, samples: Iterable[tuple[str, float | None]]
    ) -> Metric:
        kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
        family = kind(f"toddle_{name}", text, labels=["robot", label] if label else ["robot"])
        for value_of_label, value in samples:
            if value is not None:
                family.add_metric([self._observer.robot, value_of_label], float(value))
        return family
