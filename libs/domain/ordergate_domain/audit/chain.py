"""The format of the sealed record. It is fixed: seals that exist must verify for ever."""

import hashlib
import hmac
from typing import Any

from ordergate_contracts.json_text import digest
from ordergate_contracts.models import Model, StrictModel
from ordergate_domain.audit.free_text import ERASED, blanked, in_event

# A key, a seal or an event as it is stored. Nothing about it is assumed, as it may be forged.
Record = dict[str, Any]

NO_SEAL = "0" * 64
STEP_KINDS = {"model_called": "model", "tool_called": "tool"}
# Each is sealed through a digest of its own, which stands in for it once it is erased.
_ERASABLE = {"received": "signal", "planned": "output"}


class Seal(Model):
    """Covers events with consecutive numbers, so a gap in the numbers starts a new seal."""

    first_seq: int
    at: str
    previous: str
    digests: list[str]
    key_id: str
    signature: str = ""

    @property
    def last_seq(self) -> int:
        return self.first_seq + len(self.digests) - 1

    def statement(self) -> bytes:
        lines = (self.previous, str(self.first_seq), self.at, self.key_id, *self.digests)
        return "\n".join(lines).encode(errors="replace")

    def hash(self) -> str:
        return hashlib.sha256(self.statement()).hexdigest()


class Head(StrictModel):
    """Kept outside the database, it fixes the record up to a seal, and whose seals count."""

    last_seq: int
    hash: str
    sealed_at: str
    key_ids: list[str]


def event_digest(event: Record) -> str:
    """Its place in a seal gives its number, so an event that was moved is still recognised."""
    return _digest(event, _erased(event, with_words=True))


def erased_form(event: Record, sealed_digest: str) -> Record | None:
    """The least of the event that matches its seal. None if the event itself does not."""
    unsalted = event | {"salt": None}
    # While an upgrade is under way, a sealer that knows of no salt can seal an event that has one.
    # An older seal set only a signal or an output apart, so under it the other words must stay.
    for whole, with_words in ((event, True), (unsalted, True), (unsalted, False)):
        if _digest(event, detail := _erased(whole, with_words=with_words)) == sealed_digest:
            return unsalted | {"detail": detail}
    return None


def withheld_form(event: Record) -> Record:
    """For a reader who may not have its words or its step. It matches its seal all the same."""
    shown = {k: v for k, v in event.items() if k not in ("salt", "step", "stray_steps")}
    form = shown | {"detail": _erased(event, with_words=True)}
    if is_erased(event) or not is_erased(form):
        return shown
    has_words = form["detail"]["erased"] or event["kind"] in STEP_KINDS
    return form | {"withheld": True} if has_words else shown


def is_erased(event: Record) -> bool:
    detail = event.get("detail")
    digests = detail.get("erased") if isinstance(detail, dict) else None
    return isinstance(digests, dict) and digests.keys() <= {"apart", "words"}


def _erased(event: Record, *, with_words: bool) -> Any:
    kind, detail, digests = event.get("kind"), event.get("detail"), {}
    if not isinstance(detail, dict) or "erased" in detail:
        return detail
    if (field := _ERASABLE.get(str(kind))) in detail:
        digests["apart"] = _text_digest(event, detail[field])
        detail = detail | {field: ERASED}
    detail, words = blanked(detail, in_event(kind, detail) if with_words else ())
    if words:
        digests["words"] = _text_digest(event, words)
    return detail | {"erased": digests}


def _text_digest(event: Record, text: Any) -> str:
    """The salt is erased with the text, so that no guess can be tried against what stays."""
    if not (salt := event.get("salt")):
        return digest(text)
    return hmac.new(str(salt).encode(errors="replace"), digest(text).encode(), "sha256").hexdigest()


def _digest(event: Record, detail: Any) -> str:
    """From the erased form alone, so that an erasure can neither break a seal nor hide a change."""
    kind, digests = event.get("kind"), {}
    if is_erased({"detail": detail}):
        digests, gone = detail["erased"], (_ERASABLE.get(str(kind)), ERASED)
        detail = {k: v for k, v in detail.items() if k != "erased" and (k, v) != gone}
    parts = [event.get("run_id"), event.get("at"), kind, event.get("actor"), detail]
    return digest([*parts, digests.get("apart"), *filter(None, [digests.get("words")])])


def has_its_step(event: Record) -> bool:
    """Whether a call's event comes with the very step whose hash it holds."""
    step, detail = event.get("step"), event.get("detail")
    if not (isinstance(step, dict) and isinstance(detail, dict)):
        return False
    content = {name: value for name, value in step.items() if name != "kind"}
    return step.get("kind") == STEP_KINDS[event["kind"]] and digest(content) == detail.get("hash")
