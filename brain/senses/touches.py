"""The HMM of touch and posture. It grows a state for each new pattern of readings."""

import msgspec
import numpy as np

from brain.hmm.sticky import StickyChain
from brain.senses.posterior import likeliest
from brain.senses.settings import TouchSettings
from brain.store import Store

_REST, _UNKNOWN = -2, -1
_NEW_STATE_SPREADS = 3.0
_LONGEST_MEMORY = 1000
_MOST_SENSORS = 64


class _State(msgspec.Struct):
    means: dict[str, float]
    visits: float


class TouchModel:
    """Emissions are Gaussian, with one fixed spread. A sensor that is left out reads 0."""

    def __init__(self, settings: TouchSettings, store: Store) -> None:
        self._settings, self._store = settings, store
        self._states = store.all("state", _State)
        self._unsaved: set[int] = set()
        self.chain = StickyChain(0.5, store.get("moves", 0, list[float]))
        self._list_states()

    def _list_states(self) -> None:
        ids = [*self._states, _REST, _UNKNOWN]
        self.chain.set_states(ids, ids)

    def step(self, values: dict[str, float], *, learn: bool) -> dict[int, float]:
        """The filtered posterior over states. It is empty at rest."""
        # Readings beyond the usual range are compressed, so that a sensor in other units still settles.
        readings = {
            name: float(np.arcsinh(value)) for name, value in sorted(values.items())[:_MOST_SENSORS] if value
        }
        means = [*(state.means for state in self._states.values()), {}]
        distances = np.array([_squared_distance(readings, mean) for mean in means]) / self._settings.spread**2
        if learn and distances.min() > _NEW_STATE_SPREADS**2:
            self._grow(readings)
            return self.step(values, learn=learn)
        distances = np.append(distances, 2 * _NEW_STATE_SPREADS**2)
        filtered = self.chain.step(np.exp((distances.min() - distances) / 2), learn=learn)
        ids, best = list(self._states), int(filtered.argmax())
        if best >= len(ids):
            return {}
        if learn:
            state = self._states[ids[best]]
            state.visits += 1
            for name in {*state.means, *readings}:
                mean = state.means.get(name, 0.0)
                state.means[name] = mean + (readings.get(name, 0.0) - mean) / min(
                    state.visits, _LONGEST_MEMORY
                )
            self._unsaved.add(ids[best])
        return likeliest(ids, filtered[:_REST])

    def _grow(self, readings: dict[str, float]) -> None:
        """A new state reaches the disk at once, since a lesson may be about to refer to it."""
        newest = max(self._states, default=0) + 1
        with self._store.transaction():
            if len(self._states) >= self._settings.most_states:
                retired = min(self._states, key=lambda id_: self._states[id_].visits)
                del self._states[retired]
                self._store.delete("state", retired)
            self._states[newest] = _State(dict(readings), 0)
            self._store.put("state", newest, self._states[newest])
        self._list_states()

    def save(self) -> None:
        with self._store.transaction():
            for id_ in self._unsaved.intersection(self._states):
                self._store.put("state", id_, self._states[id_])
            self._store.put("moves", 0, self.chain.counts.tolist())
        self._unsaved.clear()


def _squared_distance(one: dict[str, float], other: dict[str, float]) -> float:
    return sum((one.get(name, 0.0) - other.get(name, 0.0)) ** 2 for name in sorted({*one, *other}))
