"""What each run was judged on and what was found, read back from the record."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from ordergate_contracts.codes import Reason
from ordergate_contracts.messages.signals import Signal, Via
from ordergate_contracts.messages.verdicts import Verdict
from ordergate_contracts.messages.violations import Masked
from ordergate_contracts.models import Model
from ordergate_contracts.states import RunStatus
from ordergate_contracts.values import Time
from ordergate_domain.events.orders import OrderChecked, OrderRefused, ReleaseRefused
from ordergate_domain.events.runs import ProposalChecked, SignalScreened
from ordergate_domain.risk.proposals import Proposal
from ordergate_ledger.audit.events import RecordedEvent
from ordergate_ledger.db.database import Session
from ordergate_ledger.db.paging import Page, read_page
from ordergate_ledger.runs.runs import Run

_CHECKS = (ProposalChecked.kind, OrderChecked.kind)
_CONDITIONS = {"screened": "signal_violations IS NOT NULL", "since": "received_at >= %(since)s"}


class Check(Model):
    proposal: Proposal
    verdict: Verdict
    release_refusal: ReleaseRefused | None = None
    order_id: str | None = None  # of the scheduled order that was checked at its time


class CheckedRun(Model):
    id: str
    sender: str
    signal_id: str
    agent: str
    agent_version: str
    account: str
    status: RunStatus
    reason: Reason | None
    dry_run: bool
    received_at: Time
    signal: Signal
    signal_masked: list[Masked]
    via: Via | None = None
    erased_at: Time | None = None  # then nothing is left to judge again
    withheld: bool = False  # it is another person's chat, so it comes without words or checks
    screening: SignalScreened
    checks: list[Check]  # oldest first; none if the run ended before it had a proposal


async def page_of(
    session: Session,
    page: Page,
    agents: list[str] | None,
    since: datetime | None,
    with_dry_runs: bool,
) -> tuple[list[CheckedRun], str | None]:
    """Runs that have been screened, newest first, and where the next page starts."""
    wanted = {"screened": True, "since": since, "dry_run": None if with_dry_runs else False}
    rows, cursor = await read_page(session, "runs", page, agents, _CONDITIONS, **wanted)
    runs = [Run.model_validate(row) for row in rows]
    events = defaultdict(list)
    for row in await session.rows(
        "SELECT * FROM events WHERE run_id = ANY(%(ids)s) AND kind = ANY(%(kinds)s) ORDER BY seq",
        ids=[run.id for run in runs],
        kinds=[SignalScreened.kind, *_CHECKS, ReleaseRefused.kind, OrderRefused.kind],
    ):
        events[row["run_id"]].append(RecordedEvent.model_validate(row))
    return [_checked_run(run, events[run.id]) for run in runs], cursor


def _checked_run(run: Run, events: list[RecordedEvent]) -> CheckedRun:
    screened, *later = events
    checks: list[dict[str, Any]] = []
    for event in [] if run.erased_at else later:
        if event.kind in _CHECKS:
            checks.append(event.detail | {"proposal": _proposal(run, event)})
        else:
            checks[-1]["release_refusal"] = event.detail
    judged = {"via": run.mandate.via, "screening": screened.detail, "checks": checks}
    return CheckedRun.model_validate(dict(run) | judged)


def _proposal(run: Run, checked: RecordedEvent) -> dict[str, Any]:
    """Puts back what `runs.record_check` leaves out because it is on the run."""
    output = run.output or {}
    return {
        "agent": run.agent,
        "agent_version": run.agent_version,
        "actions": output["proposed_actions"],
        "output": output,
        "masked": run.output_masked,
        "signal_violations": run.signal_violations,
    } | checked.detail
