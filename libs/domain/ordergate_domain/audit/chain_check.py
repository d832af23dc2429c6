"""Checks a stream of records, holding one seal at a time."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.signatures import key_id_of, verify_seal
from ordergate_contracts.values import to_time
from ordergate_domain.audit.chain import (
    NO_SEAL,
    STEP_KINDS,
    Head,
    Record,
    Seal,
    erased_form,
    event_digest,
    has_its_step,
    is_erased,
)
from ordergate_domain.events.audit import Erasure

FaultKind = Literal[
    "changed", "removed", "reordered", "inserted", "untrusted_key", "rewritten", "cut", "blanked"
]
Standing = Literal["sealed", "unsealed", "broken"]


@dataclass(frozen=True)
class Fault:
    kind: FaultKind
    seq: int
    detail: str
    run_id: str | None = None


class ChainCheck:
    """Give it the keys, then each seal before its events, in order; then call `finish`.

    An extract has only some events and their seals, so what it leaves out is no fault.
    """

    def __init__(
        self, *, is_extract: bool, head: Head | None = None, key_ids: Collection[str] = ()
    ) -> None:
        self.is_extract = is_extract
        self.trusted = {*key_ids, *(head.key_ids if head else ())}  # empty: whichever are listed
        self.fault: Fault | None = None  # the first
        self.fault_count = 0
        self.sealed_count = 0
        self.erased_count = 0
        self.withheld_count = 0
        self.seal_count = 0
        self.unsealed_count = 0
        self.first_unsealed: Record | None = None
        self.longest_wait_seconds = 0.0
        self.signers: set[str] = set()
        self._head = head  # until the stream has reached it
        self._public_keys: dict[str, str] = {}
        self._retired: set[str] = set()
        self._seal: Seal | None = None
        self._is_seal_good = False
        self._next_seq = 0  # of the seal's events
        self._missed_digest: str | None = None  # of the event that the first fault did not find

    def add_key(self, key: Record) -> None:
        # Under the id that it has, not the one that it claims.
        with suppress(ValueError):
            self._public_keys[key_id_of(str(key.get("public_key")))] = key["public_key"]

    def add_seal(self, record: Record) -> None:
        self._expect_up_to(None)
        try:
            seal = Seal.read(record)
        except BadInput as fault:
            self._note("changed", self._next_seq, f"a seal cannot be read: {fault}")
            return
        before, name = self._seal, f"the seal of events {seal.first_seq} to {seal.last_seq}"
        objection = self._objection(seal.statement(), seal.key_id, seal.signature)
        is_linked = self.is_extract or seal.previous == (before.hash() if before else NO_SEAL)
        if objection:
            self._note(objection[0], seal.first_seq, f"{name} {objection[1]}")
        elif not is_linked:
            start = before.last_seq + 1 if before else 1
            self._note("removed", start, f"a seal was removed or replaced before {name}")
        elif stray := self.first_unsealed:
            self._blame("inserted", stray, "was inserted among the sealed events")
        if self._head and seal.last_seq >= self._head.last_seq:
            if seal.hash() != self._head.hash:
                detail = f"the record up to event {self._head.last_seq} is not the one in the head"
                self._note("rewritten", self._head.last_seq, f"{detail}: it was sealed again")
            self._head = None
        self._seal, self._next_seq, self._is_seal_good = seal, seal.first_seq, not objection
        self.unsealed_count, self.first_unsealed = 0, None
        self.seal_count += 1

    def add_event(self, event: Record) -> Standing:
        seq, seal, found = event["seq"], self._seal, event_digest(event)
        self._expect_up_to(seq)
        if self.fault and found == self._missed_digest:
            detail = f"event {self.fault.seq} was moved: {_named(event)} is what was sealed there"
            self.fault = replace(self.fault, kind="reordered", detail=detail, run_id=_run(event))
            self._missed_digest = None
        faults_before = self.fault_count
        if is_erased(event) and not (event.get("withheld") or self._is_accounted_for(event)):
            self._blame("blanked", event, "was erased, and no signed erasure accounts for it")
        if not seal or seq > seal.last_seq:
            self.unsealed_count += 1
            self.first_unsealed = self.first_unsealed or event
            return "unsealed"
        if seq < self._next_seq:
            self._blame("inserted", event, "was inserted among the sealed events")
            return "broken"
        self._next_seq = seq + 1
        expected = seal.digests[seq - seal.first_seq]
        needs_step = event.get("kind") in STEP_KINDS and ("step" in event or not is_erased(event))
        if found != expected and not erased_form(event, expected):
            self._blame("changed", event, "was changed after it was sealed", expected)
        elif needs_step and not has_its_step(event):
            self._blame("changed", event, "no longer has the step that it recorded")
        elif event.get("stray_steps"):
            self._blame("inserted", event, "began a run that has a step which no event recorded")
        elif event.get("kind") == "erased" and not self._erasure(event, event.get("detail")):
            self._blame("untrusted_key", event, "is not signed by a key that was trusted then")
        if self.fault_count > faults_before or not self._is_seal_good:
            return "broken"
        self._accept(event, seal)
        return "sealed"

    def finish(self, *, has_end: bool) -> None:
        self._expect_up_to(None)
        last = self._seal.last_seq if self._seal else 0
        if not has_end:
            self._note("cut", last + 1, "the export has no end: it was cut short")
        if self._head:
            detail = f"the seals end at event {last}, but the head has them up to"
            self._note("cut", last + 1, f"{detail} {self._head.last_seq}: the tail was cut")

    def head(self) -> Head | None:
        if self.fault or self.is_extract or not (seal := self._seal):
            return None
        key_ids = sorted(self.signers | self.trusted)
        return Head(last_seq=seal.last_seq, hash=seal.hash(), sealed_at=seal.at, key_ids=key_ids)

    def _is_accounted_for(self, event: Record) -> bool:
        """An erased event comes with its erasure, which an extract or a page may stop short of."""
        erasure = self._erasure(event, event.get("erasure"))
        return bool(erasure and event["seq"] in erasure.events)

    def _erasure(self, event: Record, detail: object) -> Erasure | None:
        try:
            erasure = Erasure.read(detail)
        except BadInput:
            return None
        statement = erasure.statement(event.get("run_id"))
        return None if self._objection(statement, erasure.key_id, erasure.signature) else erasure

    def _objection(
        self, statement: bytes, key_id: str, signature: str
    ) -> tuple[FaultKind, str] | None:
        key = quoted(key_id)
        if key_id not in self._public_keys:
            return "untrusted_key", f"is signed by {key}, whose public key is missing or changed"
        try:
            verify_seal(statement, f"{key_id}.{signature}", self._public_keys)
        except BadInput:
            return "changed", "was changed: it does not match its signature"
        if self.trusted and key_id not in self.trusted:
            return "untrusted_key", f"is signed by {key}, which is not a trusted key"
        if key_id in self._retired:
            return "untrusted_key", f"is signed by {key}, which had been retired"
        self.signers.add(key_id)
        return None

    def _accept(self, event: Record, seal: Seal) -> None:
        self.sealed_count += 1
        if event.get("withheld"):
            self.withheld_count += 1
        else:
            self.erased_count += is_erased(event)
        if event.get("kind") == "key_retired" and isinstance(event.get("detail"), dict):
            self._retired.add(str(event["detail"].get("key_id")))
        with suppress(ValueError):
            wait_seconds = (to_time(seal.at) - to_time(event.get("at"))).total_seconds()
            self.longest_wait_seconds = max(self.longest_wait_seconds, wait_seconds)

    def _expect_up_to(self, seq: int | None) -> None:
        """The seal's events before this number, or all of them, should have come by now."""
        if self.is_extract or not (seal := self._seal):
            return
        first, end = self._next_seq, seal.last_seq + 1
        if first < (end := end if seq is None else min(seq, end)):
            which = (
                f"event {first} was" if end == first + 1 else f"events {first} to {end - 1} were"
            )
            self._note("removed", first, f"{which} removed", seal.digests[first - seal.first_seq])
            self._next_seq = end

    def _blame(self, kind: FaultKind, event: Record, what: str, missed: str | None = None) -> None:
        self._note(kind, event["seq"], f"{_named(event)} {what}", missed, _run(event))

    def _note(
        self,
        kind: FaultKind,
        seq: int,
        detail: str,
        missed_digest: str | None = None,
        run_id: str | None = None,
    ) -> None:
        self.fault_count += 1
        if not self.fault:
            self.fault, self._missed_digest = Fault(kind, seq, detail, run_id), missed_digest


def _run(event: Record) -> str | None:
    return str(event["run_id"]) if event.get("run_id") else None


def _named(event: Record) -> str:
    return f"event {event['seq']} ({quoted(event.get('kind'))})"
