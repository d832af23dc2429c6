"""Deletes spent working state, whether or not retention is set."""

from contextlib import suppress

from ordergate_contracts.subjects import Subject
from ordergate_ledger.db import pruning
from ordergate_ledger.db.database import Ledger
from ordergate_runtime.bus.client import Bus
from ordergate_runtime.bus.streams import STREAMS
from ordergate_runtime.lifecycle.transient_errors import RETRYABLE


async def prune(ledger: Ledger, bus: Bus) -> int:
    stream, oldest_at = STREAMS[Subject.CONTROL_HALT].name, None
    with suppress(*RETRYABLE):
        if (state := (await bus.js.stream_info(stream)).state).messages:
            oldest_at = (await bus.js.get_msg(stream, state.first_seq)).time
    async with ledger.session() as session:
        return await pruning.prune(session, oldest_at)
