"""Which of the robot's boots is the present one. Boot ids are random, so only the traffic can tell."""

from collections import deque

_MOST_STRAGGLERS = 25


class Boots:
    def __init__(self) -> None:
        self._past: deque[int] = deque(maxlen=16)
        self.present: int | None = None
        self._stragglers = 0

    def admit(self, boot: int) -> bool:
        """False for a straggler. A boot that alone goes on talking was wrongly taken for past."""
        if boot != self.present:
            if boot in self._past and self._stragglers < _MOST_STRAGGLERS:
                self._stragglers += 1
                return False
            if self.present is not None:
                self._past.append(self.present)
        self.present, self._stragglers = boot, 0
        return True
