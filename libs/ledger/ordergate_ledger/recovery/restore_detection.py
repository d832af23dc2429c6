"""Notices a restored database and a lost NATS store. Each server keeps a token of the other."""

from nats.js.errors import NotFoundError
from pydantic import ValidationError

from ordergate_contracts.subjects import Subject
from ordergate_ledger.db.database import Ledger, Session
from ordergate_ledger.halts import halts
from ordergate_ledger.recovery import recovery, restore_markers
from ordergate_ledger.recovery.restore_markers import Mark, RestoreMarker, Server
from ordergate_runtime.bus.client import Bus
from ordergate_runtime.bus.streams import STREAMS, orders_stream_id


class RestoreDetector:
    def __init__(self, ledger: Ledger, bus: Bus) -> None:
        self._ledger = ledger
        self._bus = bus
        self._seen = Mark()  # the highest, here or on the bus
        self._server = Server(None, None)

    async def start(self) -> None:
        """From here on, no connection is used until its database is known to be the ledger."""
        await self._read_mark()
        self._ledger.vet = self._check_connection
        await self._check(is_start=True)

    async def run_once(self) -> None:
        await self._check(is_start=False)

    async def _check(self, *, is_start: bool) -> None:
        async with self._ledger.session() as session:
            known = await self._checked_marker(session)
            # A step at each start dates a copy that was made while all was stopped.
            is_due = is_start or known.has_new_events
            mark = await restore_markers.advance(session, known.mark) if is_due else known.mark
        self._seen = max(self._seen, mark)
        if not self._bus.client.is_connected:
            return
        if await self._read_mark() < mark:
            await self._bus.publish(Subject.LEDGER_MARK, mark)
        # Read after the ledger's, so that a replica that is behind cannot see a second loss.
        if (stream_id := await orders_stream_id(self._bus.js)) != known.stream_id:
            async with self._ledger.transaction() as tx:
                await halts.lock_exclusive(tx)
                if (
                    await restore_markers.change_stream(tx, known.stream_id, stream_id)
                    and known.stream_id
                ):
                    await recovery.after_lost_store(tx, stream_id)

    async def _check_connection(self, session: Session) -> None:
        self._server = await restore_markers.read_server(session)
        await self._checked_marker(session)

    async def _checked_marker(self, session: Session) -> RestoreMarker:
        """The marker, after a new ledger has been given one, or a restored one has been halted."""
        seen, server = self._seen, self._server
        if (known := await restore_markers.read(session)) and not known.sign_of_restore(
            server, seen
        ):
            return known
        async with self._ledger.transaction(session) as tx:
            await halts.lock_exclusive(tx)
            if not (known := await restore_markers.read(tx)):
                await restore_markers.begin(tx, server, seen.generation + 1, restored=False)
            elif sign := known.sign_of_restore(server, seen):
                generation = max(seen.generation, known.generation) + 1
                await restore_markers.begin(tx, server, generation, restored=True)
                await recovery.after_restore(tx, sign)
            known = await restore_markers.read(tx)
        assert known
        return known

    async def _read_mark(self) -> Mark:
        subject = Subject.LEDGER_MARK
        try:
            message = await self._bus.js.get_last_msg(STREAMS[subject].name, subject.value)
            mark = Mark.model_validate_json(message.data or b"")
        except (NotFoundError, ValidationError):
            return Mark()
        self._seen = max(self._seen, mark)
        return mark
