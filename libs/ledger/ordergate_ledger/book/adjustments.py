"""An admin takes the broker's word for the positions on which it and the ledger differ.

Each difference is booked as a trade at the price at which the account is valued. So equity and the
day's loss stay as they were, and the breaker is neither tripped nor fooled.
"""

from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal

from psycopg.types.json import Json

from ordergate_contracts.config.accounts import AccountDefinition
from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import digest
from ordergate_contracts.messages.quotes import Quote
from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.models import StrictModel
from ordergate_contracts.values import Identifier
from ordergate_domain.book.breaks import Break
from ordergate_domain.book.entries import Entry
from ordergate_domain.book.exposure import Book
from ordergate_domain.book.marks import LastPrices
from ordergate_domain.events.accounts import AdjustedPosition, PositionsAdjusted
from ordergate_domain.instruments.instrument import Instrument, Instruments
from ordergate_domain.instruments.pricing import rates_from, spec_of
from ordergate_ledger.book import accounts, journal
from ordergate_ledger.book.reconciliations import Reconciliation
from ordergate_ledger.db.database import Transaction
from ordergate_ledger.orders.orders import kept_reason
from ordergate_ledger.orders.resolutions import GivenReason

_CHANGED = "the figures have changed since they were shown; look at them again"


class AdjustmentRequest(StrictModel):
    fingerprint: Identifier
    reason: GivenReason


def of_positions(last: Reconciliation) -> list[Break]:
    return [each for each in last.breaks if each.kind == "position"]


def fingerprint(last: Reconciliation) -> str | None:
    """Of the figures that an adoption would take. None if there are none."""
    figures = [each.as_json() for each in of_positions(last)]
    return digest([last.account, last.broker, figures])[:12] if figures else None


async def lock(
    tx: Transaction, account: str, asked: AdjustmentRequest, oldest_seconds: float
) -> Reconciliation:
    """The comparison that the admin saw, if it still stands."""
    await accounts.lock(tx, account)
    sql = "SELECT * FROM broker_accounts WHERE account = %(account)s FOR UPDATE"
    row = await tx.row(sql, account=account)
    if not row or fingerprint(last := Reconciliation.model_validate(row)) != asked.fingerprint:
        raise Problem("fingerprint_mismatch", _CHANGED)
    held = await accounts.positions(tx, account)
    if any(held.get(each.subject, 0) != each.ours for each in of_positions(last)):
        raise Problem("fingerprint_mismatch", _CHANGED)
    if last.failure:
        raise Problem("busy", f"the broker's figures may be out of date: {last.failure}")
    if (await tx.now() - row["reconciled_at"]).total_seconds() > oldest_seconds:
        raise Problem("busy", "the broker's figures are out of date; is the gateway running?")
    # Its fill may be the very difference, and would then be booked twice.
    if order_id := await tx.value(
        """SELECT order_id FROM orders
           WHERE status = 'uncertain' AND account = %(account)s AND symbol = ANY(%(symbols)s)""",
        account=account,
        symbols=[each.subject for each in of_positions(last)],
    ):
        raise Problem("busy", f"the uncertain order {order_id} may be the cause; resolve it first")
    return last


async def adopt(
    tx: Transaction,
    last: Reconciliation,
    definition: AccountDefinition,
    instruments: Instruments,
    quotes: Mapping[str, Quote],
    market_time: datetime,
    reason: str,
    actor: str,
) -> None:
    """`last` is from `lock`."""
    book = await accounts.read_book(tx, last.account, definition, market_time)
    entries, adopted = [], []
    for each in of_positions(last):
        instrument = instruments.find(each.subject)
        price = _price(instrument, quotes, book)
        entries.append(
            Entry(
                account=last.account,
                type="trade",
                time=market_time,
                time_is_estimate=True,
                source=actor,
                symbol=each.subject,
                spec=spec_of(instrument),
                quantity=(each.theirs or Decimal(0)) - (each.ours or 0),
                price=price,
            )
        )
        adopted.append(
            AdjustedPosition(symbol=each.subject, ours=each.ours, theirs=each.theirs, price=price)
        )
    rates = rates_from(quotes, (instruments.find(each.symbol).currency for each in entries))
    await journal.book(tx, last.account, entries, LastPrices({}, rates))
    await tx.execute(
        "UPDATE broker_accounts SET breaks = %(breaks)s WHERE account = %(account)s",
        account=last.account,
        breaks=Json([each for each in last.breaks if each.kind != "position"]),
    )
    adjusted = PositionsAdjusted(
        positions=adopted, account=last.account, broker=last.broker, reason=kept_reason(reason)
    )
    tx.record(None, adjusted, actor)


def _price(instrument: Instrument, quotes: Mapping[str, Quote], book: Book) -> Decimal:
    if quote := quotes.get(instrument.symbol):
        return instrument.to_tick(quote.price) or quote.price
    if instrument.currency == "USD" and (carried_usd := book.mark(instrument.symbol, {})):
        return carried_usd / instrument.multiplier
    raise BadInput(
        f"{instrument.symbol} has no price, so the account could not be valued with it. "
        "Give the market source one, or change the position at the broker"
    )
