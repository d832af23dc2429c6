"""Erases old prompts and chat. A batch, its record and the cursor commit together."""

import asyncio
from datetime import UTC, datetime, timedelta
from typing import get_args

import structlog

from ordergate_contracts.states import LIVE, RunStatus
from ordergate_contracts.values import to_time
from ordergate_domain.audit.chain import STEP_KINDS, Record, erased_form, has_its_step, is_erased
from ordergate_domain.events.audit import Erasure
from ordergate_ledger.audit import erasures, keys, retention
from ordergate_ledger.db.database import Ledger, Transaction
from ordergate_runtime.signing import Signer

log = structlog.get_logger()

_BATCH = 500
_ENDS = set(get_args(RunStatus)) - set(LIVE)


class Eraser:
    def __init__(self, ledger: Ledger, signer: Signer, retention_days: float) -> None:
        self._ledger = ledger
        self._signer = signer
        self._days = retention_days

    async def run_once(self) -> int:
        """How many events and dead letters it dealt with, if more may be waiting."""
        # Not the database's time, which whoever holds the database could choose.
        cutoff = datetime.now(UTC) - timedelta(days=self._days)
        async with self._ledger.transaction() as tx:
            after = await retention.take_cursor(tx)
            if after is None or self._signer.key_id not in await keys.in_use(tx):
                return 0
            letters = await erasures.of_refusals(tx, cutoff, _BATCH)
            if due := await retention.due_events(tx, after, cutoff, _BATCH):
                await erasures.of_fired_alerts(tx, [e["alert_id"] for e in due if e["alert_id"]])
                ids = {e["run_id"] for e in due if e["run_id"] and e["kind"] != "erased"}
                await self._erase(tx, await retention.free_runs(tx, list(ids), cutoff), cutoff)
                await retention.move_cursor(tx, due[-1]["seq"])
        return len(due) + letters if _BATCH in (len(due), letters) else 0

    async def _erase(self, tx: Transaction, run_ids: list[str], cutoff: datetime) -> None:
        found = await retention.records_of(tx, run_ids)
        erased = await asyncio.to_thread(_erasable, found, cutoff)
        if not erased:
            return
        await erasures.of_runs(tx, list(erased))
        await erasures.of_events(tx, [event for events in erased.values() for event in events])
        for run_id, events in erased.items():
            seqs = [event["seq"] for event in events]
            erasure = Erasure(events=seqs, retention_days=self._days, key_id=self._signer.key_id)
            signature = self._signer.sign_seal(erasure.statement(run_id)).partition(".")[2]
            tx.record(run_id, erasure.model_copy(update={"signature": signature}))


def _erasable(found: dict[str, list[Record]], cutoff: datetime) -> dict[str, list[Record]]:
    """By run, the erased forms of the events that have text or a step to lose."""
    erased = {}
    for run_id, events in found.items():
        if not all(event["digest"] for event in events):
            continue
        forms = [form for e in events if _steps_match(e) and (form := erased_form(e, e["digest"]))]
        if len(forms) < len(events):
            # To erase it would be to destroy the evidence.
            log.error("a run does not match its seals, so it is not erased", run_id=run_id)
            continue
        # By its sealed end, as the time on its row could be forged.
        end = next((event for event in events if event["kind"] in _ENDS), None)
        if not end or to_time(end["at"]) > cutoff:
            continue
        if changed := [
            form
            for event, form in zip(events, forms, strict=True)
            if not is_erased(event)
            and is_erased(form)
            and (form["detail"]["erased"] or event["kind"] in STEP_KINDS)
        ]:
            erased[run_id] = changed
    return erased


def _steps_match(event: Record) -> bool:
    if event["kind"] in STEP_KINDS and not is_erased(event):
        return has_its_step(event)
    return "stray_steps" not in event
