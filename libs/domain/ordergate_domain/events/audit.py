"""The record's own keys, seals and erasures."""

from datetime import datetime

from ordergate_contracts.json_text import digest
from ordergate_contracts.models import StrictModel
from ordergate_domain.events.base import Event


class KeyAdded(Event):
    kind = "key_added"
    key_id: str
    public_key: str


class KeyRetired(Event):
    kind = "key_retired"
    key_id: str
    reason: str | None


class SealLost(Event):
    kind = "seal_lost"
    last_seq: int
    hash: str


class Erasure(Event, StrictModel):
    """Lists the erased events. It is signed, as anyone with the database can add one."""

    kind = "erased"
    events: list[int]
    retention_days: float
    key_id: str
    signature: str = ""

    def statement(self, run_id: object) -> bytes:
        return f"erased\n{digest([run_id, self.events, self.retention_days, self.key_id])}".encode()


class DeadLettersErased(Event):
    kind = "dead_letters_erased"
    count: int
    received_before: datetime
