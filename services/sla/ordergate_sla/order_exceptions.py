"""Queues notifications for the orders that need a person."""

from ordergate_ledger.db.database import Ledger
from ordergate_ledger.notifications.notifications import ExceptionKind
from ordergate_ledger.orders import order_exceptions

# By default the gateway has looked a lost reply up within 32 s, and a cancel takes a moment.
_AFTER_SECONDS: dict[ExceptionKind, float] = {
    "uncertain": 45,
    "not_cancelled": 10,
    "filled_first": 2,
    "stop_held": 2,
}
# An outage makes order after order uncertain. They go together, in a message a minute.
_QUIET_SECONDS = 60


async def queue_notifications(ledger: Ledger) -> int:
    count = 0
    async with ledger.transaction() as tx:
        if await order_exceptions.try_lock(tx):
            for kind, seconds in _AFTER_SECONDS.items():
                count += await order_exceptions.queue_notice(tx, kind, seconds, _QUIET_SECONDS)
    return count
