"""Halts and resumes, and the losses of data that need an operator."""

from dataclasses import dataclass, field

from ordergate_contracts.messages.halts import HaltRecord, Mode, Scope
from ordergate_domain.events.base import Event


@dataclass(frozen=True)
class Stopped:
    """What a halt found under way."""

    halt_id: str | None = None  # of the halt that was set or lifted
    auto_rejected: int = 0  # requests for approval
    stopped_runs: int = 0  # those, and the runs that were being planned or checked
    cancelled: list[str] = field(default_factory=list)
    cancelling: list[str] = field(default_factory=list)
    in_doubt: list[str] = field(default_factory=list)


class Halted(Event):
    kind = "halted"
    halt: HaltRecord
    stopped: Stopped


class Resumed(Event):
    kind = "resumed"
    reason: str
    halt_id: str
    scope: Scope | None
    mode: Mode


class ResumeIgnored(Event):
    kind = "resume_ignored"
    scope: Scope | None
    reason: str


class RestoreDetected(Event):
    kind = "restore_detected"
    sign: str
    uncertain: int


class StoreLost(Event):
    kind = "store_lost"
    uncertain: int
    cancels_asked_again: int
