"""Shows a chat's user what the model has written so far."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from ordergate_contracts.json_text import storable
from ordergate_contracts.messages.trajectory import Draft, draft_subject
from ordergate_orchestrator.planning.llm.journal import Journal
from ordergate_orchestrator.providers.base import OnProgress
from ordergate_runtime.bus.client import Bus
from ordergate_runtime.bus.delivery import compute
from ordergate_runtime.lifecycle.periodic_task import PeriodicTask
from ordergate_runtime.lifecycle.transient_errors import RETRYABLE
from ordergate_runtime.privacy.masking import last_boundary, mask_text

_PAUSE_SECONDS = 0.05
_REPEAT_SECONDS = 1
_LONGEST_PII_WORDS = 9  # an IBAN in groups of four


@asynccontextmanager
async def publish_drafts(bus: Bus, journal: Journal) -> AsyncIterator[OnProgress]:
    run_id, step = journal.run.id, len(journal.steps)
    latest = ("", "")

    async def publish() -> None:
        if not any(now := latest):
            return
        draft = journal.draft = await compute(sum(map(len, now)), partial(_draft, step, *now))
        with suppress(*RETRYABLE):
            if bus.client.is_connected:
                await bus.client.publish(draft_subject(run_id), draft.model_dump_json().encode())
        await asyncio.sleep(_PAUSE_SECONDS)

    # Sent again now and then, for a reader who came while the model was silent.
    task = PeriodicTask("drafts", _REPEAT_SECONDS, publish)

    def on_progress(text: str, reasoning: str) -> None:
        nonlocal latest
        latest = text, reasoning
        task.wake()

    publishing = asyncio.create_task(task.run())
    try:
        yield on_progress
    finally:
        publishing.cancel()


def _draft(step: int, text: str, reasoning: str) -> Draft:
    return Draft(step=step, text=safe_to_show(text), reasoning=safe_to_show(reasoning))


def safe_to_show(text: str) -> str:
    """The text, masked, without an ending that may yet turn out to be personal data."""
    boundary = last_boundary(text)
    *words, _unfinished = text[boundary:].split(" ")
    for _ in range(_LONGEST_PII_WORDS):
        if words and any(char.isdigit() for char in words[-1]):
            words.pop()
    return storable(mask_text(text[:boundary] + " ".join(words))[0])
