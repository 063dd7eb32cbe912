"""The inborn reflex that names what is in view."""

from msgspec.structs import replace

from brain.store import Store
from protocols.mind import Listening, Pronounce, Pronunciation, Revision, Thought
from protocols.robot import VOICE, Action

_STEADY_S = 1.0
# A thing that is out of sight for less than this has only flickered, and is not named again.
_GONE_S = 1.0
_EXPIRY_S = 1.0
_DEAF_S = 2.0


class NamingReflex:
    """Says a known thing's name once per appearance, and again when asked. Never speaks over the teacher."""

    def __init__(self, store: Store, *, generated: bool = False) -> None:
        self._store, self._generated = store, generated
        self.reset()

    def reset(self) -> None:
        """Forget the present moment, as when the robot boots."""
        self._in_view: int | None = None
        self._in_view_since_s = 0.0
        self._named: dict[int, float] = {}  # When each thing that has been named was last seen.
        self._listening: Listening | None = None
        self._asked: Thought | None = None
        self._unspoken: Action | None = None

    def apply(self, revision: Revision) -> None:
        for concept, pcm in revision.voices.items():
            if pcm:
                self._store.put("voice", concept, pcm)
            else:
                self._store.delete("voice", concept)
                self._store.delete("name", concept)
        for concept, word in revision.names.items():
            self._store.put("name", concept, word)

    def speak(self, pronunciation: Pronunciation) -> Action | None:
        """The action that was waiting for hearing to generate its word."""
        action, self._unspoken = self._unspoken, None
        return action and replace(action, pcm=pronunciation.pcm or action.pcm)

    def listen(self, listening: Listening) -> None:
        self._listening = listening

    def bid(self, thought: Thought) -> Action | Pronounce | None:
        if thought.cause == "heard":
            asks = thought.prompt or (thought.key == "ask" and thought.concept is None)
            self._asked = thought if asks and thought.key != "teach" else None
        else:
            self._watch(thought)
        if self._in_view is None or thought.key == "teach":
            return None
        if self._asked and self._quiet_for_s(thought.t_s) > 0:
            asked, self._asked = self._asked, None
            if self._now_s(thought) - asked.t_s < 10:
                return self._say(thought, "was asked")
        steady_s = min(thought.t_s - self._in_view_since_s, self._quiet_for_s(thought.t_s))
        if (
            thought.cause == "seen"
            and not thought.key
            and steady_s >= _STEADY_S
            and self._in_view not in self._named
        ):
            return self._say(thought, "saw a known thing")
        return None

    def _watch(self, thought: Thought) -> None:
        if thought.concept != self._in_view:
            self._in_view, self._in_view_since_s = thought.concept, thought.t_s
        if thought.concept is not None and (thought.concept in self._named or thought.key == "teach"):
            self._named[thought.concept] = thought.t_s
        self._named = {concept: t_s for concept, t_s in self._named.items() if thought.t_s - t_s < _GONE_S}
        if thought.concept is None:
            self._asked = None

    def _now_s(self, thought: Thought) -> float:
        return max(thought.t_s, self._listening.t_s if self._listening else 0.0)

    def _quiet_for_s(self, t_s: float) -> float:
        if self._listening is None or t_s - self._listening.t_s > _DEAF_S:
            return _STEADY_S
        return self._listening.t_s - self._listening.quiet_since_s

    def _say(self, thought: Thought, cause: str) -> Action | Pronounce | None:
        concept = self._in_view
        if concept is None or not (pcm := self._store.get("voice", concept, bytes)):
            return None
        self._named[concept] = self._now_s(thought)
        action = Action(
            boot=thought.boot,
            t_s=thought.t_s,
            effector=VOICE,
            name=f"concept {concept}",
            cause=cause,
            expires_s=self._now_s(thought) + _EXPIRY_S,
            pcm=pcm,
        )
        if self._generated and (word := self._store.get("name", concept, int)):
            self._unspoken = action
            return Pronounce(word=word)
        return action
