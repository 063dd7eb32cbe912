import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.reader import make_reader

from protocols.codec import Envelope
from protocols.errors import ToddleError
from protocols.robot import Audio, Frame, Touch
from toddle.recording.tape import Entry, Tape, TapeWriter, new_mcap

BODIES = [
    Audio(boot=1, t_s=0.0, pcm=bytes(range(40))),
    Frame(boot=1, t_s=0.1, jpeg=b"picture"),
    Touch(boot=1, t_s=0.2, values={"rein": 1.0}),
] * 2
ENTRIES = [Entry(10**9 + n, Envelope(1, "rex", 1, n, body)) for n, body in enumerate(BODIES)]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """The file, and the byte at which each message ends."""
    path, ends = tmp_path_factory.mktemp("tape") / "whole.mcap", []
    with new_mcap(path, use_chunking=False) as (writer, file):
        tape = TapeWriter(writer, "rex")
        for entry in ENTRIES:
            tape.add(*entry)
            ends.append(file.tell())
    return path, ends


def test_a_cut_at_any_byte_gives_every_whole_record_before_it(recording, tmp_path):
    path, ends = recording
    whole = path.read_bytes()
    for size in range(len(whole) + 1):
        (tmp_path / "cut.mcap").write_bytes(whole[:size])
        tape = Tape(tmp_path / "cut.mcap")
        assert list(tape) == ENTRIES[: sum(end <= size for end in ends)]
        assert ("cut short" in tape.flaw, tape.refused) == (size < len(whole), 0)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_damage_anywhere_spares_what_came_before(recording, data):
    path, ends = recording
    damaged = bytearray(path.read_bytes())
    at = data.draw(st.integers(8, len(damaged) - 1))
    damaged[at : at + 4] = data.draw(st.binary(min_size=4, max_size=4))
    path.with_name("damaged.mcap").write_bytes(damaged)
    spared = sum(end <= at for end in ends)
    assert list(Tape(path.with_name("damaged.mcap")))[:spared] == ENTRIES[:spared]


def test_any_mcap_reader_can_read_it_but_only_for_its_owner(recording):
    path, _ = recording
    with path.open("rb") as file:
        topics = [channel.topic for _, channel, _ in make_reader(file).iter_messages()]
    assert topics == ["rex/audio", "rex/frame", "rex/touch"] * 2
    assert path.stat().st_mode & 0o077 == 0


def test_another_kind_of_file_is_refused_and_none_is_overwritten(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("precious")
    with pytest.raises(ToddleError, match="not an MCAP"):
        Tape(path)
    with pytest.raises(ToddleError, match="exists"), new_mcap(path):
        pass
    assert path.read_text() == "precious"
