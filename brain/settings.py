"""All of a brain's settings, and the `key=value` changes that users make to them."""

import difflib
from collections.abc import Sequence

import msgspec

from brain.concepts.settings import ConceptSettings
from brain.sail.settings import SailSettings
from brain.senses.settings import EncoderSettings, HearingSettings, SightSettings, TouchSettings
from protocols.errors import ToddleError


class Settings(msgspec.Struct, frozen=True):
    encoders: EncoderSettings = EncoderSettings()
    hearing: HearingSettings = HearingSettings()
    sight: SightSettings = SightSettings()
    touch: TouchSettings = TouchSettings()
    concepts: ConceptSettings = ConceptSettings()
    sail: SailSettings = SailSettings()

    def overridden(self, overrides: Sequence[str]) -> "Settings":
        """A copy with changes such as ``hearing.pause_s=0.3``."""
        parts = msgspec.to_builtins(self)
        known = [f"{part}.{name}" for part, values in parts.items() for name in values]
        settings = self
        for override in overrides:
            key, equals, value = (text.strip() for text in override.partition("="))
            if not equals:
                raise ToddleError(f"--set takes key=value, not {override!r}")
            if key not in known:
                nearest = difflib.get_close_matches(key, known, n=1, cutoff=0)[0]
                raise ToddleError(f"there is no setting {key!r}; the nearest is {nearest!r}")
            part, name = key.split(".")
            parts[part][name] = value
            try:
                settings = msgspec.convert(parts, Settings, strict=False)
            except msgspec.ValidationError as error:
                raise ToddleError(f"{key} cannot be {value!r}: {error}") from error
        return settings
