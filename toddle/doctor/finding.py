"""What the doctor reports."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "FAIL"]
    subject: str
    text: str
    """For a failure: the cause, and then the fix."""

    def __str__(self) -> str:
        return f"  {self.verdict:<5} {self.subject}: {self.text}"
