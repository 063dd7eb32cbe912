"""Counts what passes on one topic, for `Health`."""

from dataclasses import dataclass, field

from protocols.health import Flow

_MOST = 2**63 - 1
_REMEMBERED_SENDERS = 256


@dataclass(slots=True, eq=False)
class Meter:
    count: int = 0
    dropped: int = 0
    longest_s: float = 0.0
    _expected: dict[int, int] = field(default_factory=dict)

    def follow(self, sender: int, sequence: int) -> None:
        """A gap in a sender's sequence numbers is what was lost on the way, wherever that was."""
        expected = self._expected.get(sender)
        if expected is None:
            if len(self._expected) >= _REMEMBERED_SENDERS:
                self._expected.clear()
        elif sequence < expected:
            return
        else:
            self.dropped += sequence - expected
        self._expected[sender] = sequence + 1

    def add(self, spent_s: float) -> None:
        self.count += 1
        if spent_s > self.longest_s:
            self.longest_s = spent_s

    def read(self, interval_s: float) -> Flow:
        """The flow since the last reading."""
        flow = Flow(
            rate_hz=self.count / interval_s, dropped=min(self.dropped, _MOST), latency_s=self.longest_s
        )
        self.count, self.longest_s = 0, 0.0
        return flow
