import pytest

from protocols.errors import ToddleError
from tests.brain.senses.test_encoders import ECHO, written
from tests.brain.workers.nursery import Brain
from toddle.birth import open_brain, open_or_create_brain

PIXELS = "(float[1, 3, 4, 4] x) => (float[1, 48] y) { y = Flatten(x) }"


@pytest.fixture
def own(tmp_path):
    """Settings that name an encoder of the user's own for each sense."""

    def settings(**graphs):
        for sense, graph in ({"hearing": ECHO, "sight": PIXELS} | graphs).items():
            (tmp_path / sense).mkdir()
            yield f"encoders.{sense}={written(tmp_path / sense, graph)}"

    return lambda **graphs: list(settings(**graphs))


def test_builtin_senses_need_no_encoder(tmp_path):
    open_or_create_brain(tmp_path, senses="builtin")
    assert open_brain(tmp_path).encoder("hearing") is None


def test_a_brain_keeps_its_own_encoders_to_itself_and_learns_through_them(tmp_path, own):
    assert open_or_create_brain(tmp_path / "brain", overrides=own()).senses.kind == "pretrained"
    for original in tmp_path.glob("*/own*.onnx"):
        original.unlink()
    moved = (tmp_path / "brain").rename(tmp_path / "moved")
    with Brain(open_brain(moved)) as brain:
        concept = brain.teach(["apple", "teapot"], [0])["teapot"]
    with Brain(open_brain(moved), learning=False) as brain:
        assert brain.hears("teapot") == brain.sees("teapot") == concept is not None
    assert [path.name for path in (moved, *moved.iterdir()) if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize(
    ("senses", "graphs", "complaint"),
    [
        ("psychic", {}, "no 'psychic' senses"),
        ("builtin", {}, "needs --senses pretrained"),
        (None, {"sight": ECHO}, "A sight encoder takes"),
        (None, {"hearing": PIXELS}, "A hearing encoder takes"),
    ],
)
def test_a_birth_that_is_refused_leaves_nothing(tmp_path, own, senses, graphs, complaint):
    with pytest.raises(ToddleError, match=complaint):
        open_or_create_brain(tmp_path / "brain", overrides=own(**graphs), senses=senses)
    assert not (tmp_path / "brain").exists()


def test_a_lost_encoder_of_the_users_own_is_named_and_no_other_is_sought(tmp_path, own, monkeypatch):
    open_or_create_brain(tmp_path / "brain", overrides=own()).encoder("sight").unlink()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("toddle.weights.building.build_encoder", lambda *_: pytest.fail("it would download"))
    with pytest.raises(ToddleError, match=r"lost its encoder, sight\.onnx"):
        open_brain(tmp_path / "brain")
