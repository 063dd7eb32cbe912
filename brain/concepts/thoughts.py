"""What the concept HMM makes of each percept."""

from functools import partial

from brain.concepts.episode import Showing
from brain.concepts.model import ConceptModel
from protocols.mind import Percept, Sighting, Thought, Utterance

_SURE = 0.9


def _winner(beliefs: dict[int, float], least: float = 0.5) -> int | None:
    return next((concept for concept, belief in beliefs.items() if belief > least), None)


class Thinker:
    def __init__(self, model: ConceptModel) -> None:
        self._model = model
        self.reconsider()

    def reconsider(self) -> None:
        """Call when the model has changed. Until then, a view that is unchanged means what it meant."""
        self._last_view: dict[int, float] = {}
        self._last_view_means: dict[int, float] = {}

    def think(self, percept: Utterance | Sighting | Percept) -> Thought:
        thought = partial(Thought, boot=percept.boot, t_s=percept.t_s)
        if isinstance(percept, Percept):
            beliefs = self._model.beliefs(percept.sense, percept.states)
            return thought(cause="sensed", key="", concept=_winner(beliefs), beliefs=beliefs)
        if isinstance(percept, Utterance):
            beliefs = self._model.beliefs("hearing", percept.states)
            prompt = sum(p for word, p in percept.states.items() if not self._model.is_name(word)) > 0.5
            return thought(
                cause="heard", key=percept.key, concept=_winner(beliefs), beliefs=beliefs, prompt=prompt
            )
        if percept.states != self._last_view:
            self._last_view, self._last_view_means = (
                percept.states,
                self._model.beliefs("sight", percept.states),
            )
        beliefs = self._last_view_means
        present = percept.summary is not None or sum(beliefs.values()) > 0.5
        return thought(
            cause="seen", key=percept.key, concept=_winner(beliefs), beliefs=beliefs, present=present
        )

    def taken_for(self, showing: Showing, least: float = 0.5) -> tuple[int | None, int | None]:
        """The concepts that the word and the thing are each taken for."""
        seen = self._model.beliefs("sight", showing.sightings[0].states) if showing.sightings else {}
        return _winner(self._model.beliefs("hearing", showing.utterance.states), least), _winner(seen, least)

    def is_question(self, showing: Showing) -> bool:
        return sum(p for word, p in showing.utterance.states.items() if self._model.is_common(word)) > 0.5

    def is_familiar(self, showing: Showing) -> bool:
        """Whether the word and the thing are both known for sure, and as the same concept."""
        heard, seen = self.taken_for(showing, _SURE)
        return heard is not None and heard == seen
