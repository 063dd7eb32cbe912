import pytest

from bus.keys import Grant, Ticket
from protocols.errors import ToddleError

PI = Grant("pi", "robot", "toddle")


def test_only_the_owner_can_read_anything(computer):
    keyring = computer("hub")
    keyring.admit_owner("127.0.0.1:1")
    keyring.keep(keyring.enrol(PI, "hub:1"))
    paths = [keyring.path, *keyring.path.rglob("*")]
    assert sum(path.is_file() for path in paths) == 4
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


def test_the_hub_does_not_keep_a_members_secret(computer):
    keyring = computer("hub")
    ticket = keyring.enrol(PI, "hub:1")
    assert not any(ticket.secret in path.read_text() for path in keyring.path.rglob("*.json"))


def test_a_pasted_string_may_be_wrapped_but_not_cut_or_mistyped(computer):
    ticket = computer("hub").enrol(PI, "hub:1")
    text = ticket.as_text()
    assert Ticket.from_text(f" {text[:80]}\r\n{text[80:]}\n") == ticket
    damaged = [text[:end] for end in range(len(text))]
    damaged += [text[:at] + "AB"[text[at] == "A"] + text[at + 1 :] for at in range(len(text) - 1)]
    for wrong in [*damaged, "é"]:
        with pytest.raises(ToddleError, match="not a whole pairing string"):
            Ticket.from_text(wrong)


def test_a_name_is_paired_once(computer):
    keyring = computer("hub")
    keyring.enrol(PI, "hub:1")
    with pytest.raises(ToddleError, match="paired already"):
        keyring.enrol(PI, "hub:1")
    assert (keyring.revoke("pi"), keyring.revoke("pi"), keyring.members()) == (True, False, {})


def test_a_damaged_file_admits_no_one_and_spoils_no_other(computer):
    keyring = computer("hub")
    keyring.enrol(PI, "hub:1")
    (keyring.path / "hub" / "members" / f"{'0' * 64}.json").write_text("{")
    assert list(keyring.members().values()) == [PI]
