"""How the concepts worker delivers revisions: it keeps each until every follower has committed it."""

from brain.store import Store
from protocols.base import Message
from protocols.errors import ToddleError
from protocols.mind import Applied, Lesson, Revision

FOLLOWERS = ("hearing", "sight", "associator")
_RESEND_S = 1.0
_RESEND_BATCH = 16
_REST_S = 3.0


class Leader:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._unconfirmed = store.all("unconfirmed", Revision)
        self._confirmed = self.latest = store.get("revision", 0, int) or 0
        self._confirmed -= len(self._unconfirmed)
        self._applied = dict.fromkeys(FOLLOWERS, self._confirmed)
        self._reports: dict[int, Message] = {**store.all("unreported", Lesson)}
        self._deletable: list[int] = []
        self._waiting_since_s: float | None = None
        self._now_s = self._confirmed_s = 0.0

    def record(self, revision: Revision, report: Message) -> None:
        """Call within the transaction that made the revision. The report is released once it is confirmed."""
        self.latest = revision.number
        self._unconfirmed[revision.number], self._reports[revision.number] = revision, report
        self._store.put("unconfirmed", revision.number, revision)
        if isinstance(report, Lesson):  # No one asks for it again, as they do for an edit.
            self._store.put("unreported", revision.number, report)
        self._store.put("revision", 0, revision.number)
        self.tidy()

    def once_confirmed(self, number: int, report: Message) -> list[Message]:
        """A report on an earlier revision: now if that is confirmed, else from `acknowledge`."""
        if number <= self._confirmed:
            return [report]
        self._reports[number] = report
        return []

    def tidy(self) -> None:
        """Drop confirmed revisions from the disk, in a transaction that is happening anyway."""
        while self._deletable:
            number = self._deletable.pop()
            self._store.delete("unconfirmed", number)
            self._store.delete("unreported", number)

    def acknowledge(self, applied: Applied) -> list[Message]:
        """The reports of what is now safe with every worker."""
        if applied.worker not in self._applied or not self._store.writable:
            return []
        if not self._confirmed <= applied.number <= self.latest:
            raise ToddleError(
                f"the brain's files do not belong together: {applied.worker} is at revision {applied.number} "
                f"and concepts at {self.latest}. Restore the whole folder from one backup"
            )
        self._applied[applied.worker] = applied.number
        reports: list[Message] = []
        while self._confirmed < min(self._applied.values()):
            self._confirmed += 1
            self._waiting_since_s, self._confirmed_s = None, self._now_s
            self._deletable.append(self._confirmed)
            if self._unconfirmed.pop(self._confirmed).scrub:
                with self._store.transaction():
                    self.tidy()
                self._store.scrub()
            if report := self._reports.pop(self._confirmed, None):
                reports.append(report)
        return reports

    def rest(self, now_s: float) -> None:
        """Tidy once lessons have stopped coming. Until then, a crash has the last one reported twice."""
        self._now_s = now_s
        if self._deletable and abs(now_s - self._confirmed_s) > _REST_S:
            with self._store.transaction():
                self.tidy()

    def overdue(self, now_s: float) -> list[Message]:
        """The revisions to send again, if nothing has been confirmed for a while."""
        if not (self._unconfirmed and self._store.writable):
            return []
        if self._waiting_since_s is None:
            self._waiting_since_s = now_s
        if abs(now_s - self._waiting_since_s) < _RESEND_S:
            return []
        self._waiting_since_s = now_s
        wanted = {applied + ahead + 1 for applied in self._applied.values() for ahead in range(_RESEND_BATCH)}
        return [self._unconfirmed[number] for number in sorted(wanted) if number in self._unconfirmed]
