"""The brain's concepts, as far as a monitor has asked for them."""

import asyncio
import math
import time
from collections.abc import Callable

from protocols.care import Card, Catalogue, Keepsakes, Peek
from protocols.errors import ToddleError
from toddle.monitor.remote import pester
from toddle.monitor.settings import SETTINGS


class Library:
    """Every monitor hears every answer, so what one has asked for the others need not."""

    def __init__(self, send: Callable[[Peek], object]) -> None:
        self.cards: dict[int, Card] = {}
        self.source: int | None = None
        """The boot id of the worker that listed the cards. Another may hold another brain."""
        self._send = send
        self._asked_s = self._listed_s = -math.inf
        self._keepsakes: dict[int, Keepsakes] = {}
        self._wanted: dict[int, asyncio.Future[object]] = {}

    def name_of(self, concept: int) -> str:
        card = self.cards.get(concept)
        return f"“{card.name}”" if card and card.name else f"concept {concept}"

    def outdate(self) -> None:
        self._listed_s = -math.inf

    def refresh(self) -> None:
        now_s = time.monotonic()
        if now_s - self._listed_s > SETTINGS.refresh_s and now_s - self._asked_s > SETTINGS.resend_s:
            self._asked_s = now_s
            self._send(Peek())

    def note_catalogue(self, catalogue: Catalogue, source: int) -> None:
        before = self.cards if source == self.source else {}
        self.cards = {card.concept: card for card in catalogue.cards}
        self.source, self._listed_s = source, time.monotonic()
        self._keepsakes = {
            concept: keepsakes
            for concept, keepsakes in self._keepsakes.items()
            if concept in before and concept in self.cards and before[concept].met == self.cards[concept].met
        }

    def note_keepsakes(self, keepsakes: Keepsakes) -> None:
        if answer := self._wanted.pop(keepsakes.concept, None):
            answer.set_result(keepsakes)
            self._keepsakes[keepsakes.concept] = keepsakes
            if len(self._keepsakes) > SETTINGS.keepsakes:
                del self._keepsakes[next(iter(self._keepsakes))]

    async def keepsakes(self, concept: int) -> Keepsakes:
        if concept not in self.cards:
            raise ToddleError(f"there is no concept {concept}")
        if concept in self._keepsakes:
            return self._keepsakes[concept]
        answer = self._wanted.setdefault(concept, asyncio.get_running_loop().create_future())
        if not await pester(lambda: self._send(Peek(concept=concept)), answer):
            raise ToddleError("the brain has not answered")
        keepsakes = answer.result()
        assert isinstance(keepsakes, Keepsakes)
        return keepsakes
