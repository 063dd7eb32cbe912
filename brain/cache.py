"""Where the pretrained encoders that all of a user's brains share are kept."""

from pathlib import Path

from platformdirs import user_cache_path


def encoder_cache() -> Path:
    return user_cache_path("toddle") / "encoders"
