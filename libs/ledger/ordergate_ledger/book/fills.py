"""Turns what has changed in an order's totals into journal entries."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from ordergate_domain.book.entries import Entry
from ordergate_domain.book.marks import LastPrices
from ordergate_domain.orders.order import Order
from ordergate_ledger.book import journal
from ordergate_ledger.db.database import Transaction
from ordergate_ledger.orders import exits


async def book_reports(
    tx: Transaction, changes: Sequence[tuple[Order, Order, datetime | None]], source: str
) -> None:
    """Each is an order before and after a report, and when that was sent. Accounts are locked."""
    entries: defaultdict[str, list[Entry]] = defaultdict(list)
    rates = {}
    unsettled = await exits.follow_reports(tx, [(before, after) for before, after, _ in changes])
    for before, after, sent_at in changes:
        if entry := _execution(before, after, sent_at or tx.market_time(), source):
            entries[entry.account].append(entry)
            if after.point_value_usd:
                rates[after.spec.currency] = after.point_value_usd / after.spec.point_value
    for account, own in entries.items():
        await journal.book(tx, account, own, LastPrices({}, rates | {"USD": Decimal(1)}))
    for account, symbols in unsettled.items():
        await exits.fit(tx, account, symbols)


def _execution(before: Order, after: Order, time: datetime, source: str) -> Entry | None:
    terms = after.message
    more, fees = after.filled_quantity - before.filled_quantity, after.fees_usd - before.fees_usd
    if not more and not fees:
        return None
    return Entry(
        account=terms.account,
        type="execution",
        time=max(time, after.restatement.time) if after.restatement else time,  # as its shares
        time_is_estimate=True,
        source=source,
        agent=terms.agent,
        order_id=after.order_id,
        run_id=after.run_id,
        symbol=terms.symbol,
        spec=after.spec,
        quantity=(more if terms.side == "buy" else -more) or None,
        price=(after.filled_value - before.filled_value) / more if more else None,
        fees=fees or None,
    )
