import msgspec
import pytest

from brain.settings import Settings
from protocols.errors import ToddleError


def test_overrides_are_typed_and_the_last_one_wins():
    changes = [
        "concepts.quota=9",
        " concepts.quota = 12 ",
        "hearing.head_between=false",
        "encoders.sight=a=b",
    ]
    settings = Settings().overridden(changes)
    assert (settings.concepts.quota, settings.hearing.head_between, settings.encoders.sight) == (
        12,
        False,
        "a=b",
    )
    assert settings.sight == Settings().sight


def test_every_default_is_a_value_that_may_be_set():
    parts = msgspec.to_builtins(Settings())
    defaults = [f"{part}.{name}={value}" for part, values in parts.items() for name, value in values.items()]
    assert Settings().overridden(defaults) == Settings()


@pytest.mark.parametrize(
    ("override", "complaint"),
    [
        ("concepts.quota", "key=value"),
        ("concepts.qouta=5", "nearest is 'concepts.quota'"),
        ("=5", "no setting ''"),
        ("concepts.quota=0", "concepts.quota cannot be '0'.*>="),
        ("concepts.quota=4.5", "concepts.quota cannot be"),
        ("hearing.pause_s=nan", "hearing.pause_s cannot be"),
        ("sight.settle_s=inf", "sight.settle_s cannot be"),
        ("hearing.head_between=perhaps", "hearing.head_between cannot be"),
    ],
)
def test_a_bad_override_is_named(override, complaint):
    with pytest.raises(ToddleError, match=complaint):
        Settings().overridden([override])
