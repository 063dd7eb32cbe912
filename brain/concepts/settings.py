"""The concept layer's tunable numbers."""

from typing import Annotated

import msgspec
from msgspec import Meta

from brain.senses.settings import Count, Fraction, Positive


class ConceptSettings(msgspec.Struct, frozen=True):
    quota: Annotated[int, Meta(ge=4, le=200)] = 40
    """Episodes kept per concept. Beyond it the most redundant one goes, and its neighbour takes its count."""
    neighbourhood: Annotated[int, Meta(ge=20, le=2000)] = 320
    """The most episodes that one lesson regroups, which bounds its cost."""
    same_word: Fraction = 0.61
    """Two mean words whose cosine, corrected for noise, exceeds this are more likely one word than two."""
    same_sight: Fraction = 0.5
    """Likewise for two mean sights."""
    misnaming_cost: Positive = 6.0
    """In nats: how sure sight must be before an episode's thing is taken for another than the one named."""
    unrelated_spread: Positive = 0.75
    """Sights whose variance exceeds this have no more in common than things picked at random."""
    same_view: Positive = 0.04
    """Views closer than this, in squared distance, share a state."""
    recurrences: Count = 4
    """Hands-free, how often a word and a thing must meet before they make a lesson."""
    recurring_word: Fraction = 0.68
    """Hands-free, the cosine with their mean above which utterances count as the same word."""
    recurring_sight: Positive = 0.5
    """Hands-free, the squared distance below which two sights count as the same thing."""
    least_voiced_s: Annotated[float, Meta(ge=0, le=1)] = 0.05
    """Hands-free, a sound with less clear pitch than this is not speech."""
