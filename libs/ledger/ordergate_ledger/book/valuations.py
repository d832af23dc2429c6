"""Records an account's latest prices, and what they tell that the journal lacks."""

from collections.abc import Mapping
from decimal import Decimal

from ordergate_contracts.currencies import NO_CURRENCY
from ordergate_contracts.messages.quotes import Quote
from ordergate_contracts.users import SYSTEM
from ordergate_domain.book.entries import Entry
from ordergate_domain.book.exposure import Marks
from ordergate_domain.book.marks import LastPrices
from ordergate_domain.instruments.instrument import Instruments
from ordergate_domain.instruments.pricing import rates_from, spec_of
from ordergate_domain.orders.doubts import is_believable
from ordergate_ledger.book import accounts, days, journal, jumps, positions
from ordergate_ledger.book.accounts import AccountSnapshot
from ordergate_ledger.book.positions import Stored
from ordergate_ledger.db.database import Transaction

# A smaller move is not worth a write.
_NOTABLE_MOVE = Decimal("0.0005")


async def keep(
    tx: Transaction,
    whole: AccountSnapshot,
    marks: Marks,
    quotes: Mapping[str, Quote],
    instruments: Instruments,
) -> bool:
    """Says whether more than marks has changed, so that `whole` must be read again."""
    book = whole.book
    priced = {s: each for s, each in book.holdings.items() if each.position and s in marks}
    new = {
        symbol
        for symbol, each in priced.items()
        if each.is_unmarked
        or not each.cost
        or whole.specs[symbol] != spec_of(instruments.find(symbol))
    }
    moved = [
        symbol
        for symbol, each in priced.items()
        if symbol not in new
        and book.mark(symbol, marks) == marks[symbol]  # what looks like a split is no new mark
        and abs(marks[symbol] - (each.carried_at_usd or 0)) > marks[symbol] * _NOTABLE_MOVE
    ]
    currencies = {*whole.rates, *(instruments.find(symbol).currency for symbol in new)}
    rates = rates_from(quotes, currencies)
    has_new_rate = any(rates.get(code, rate) != rate for code, rate in whole.rates.items())
    is_new_day = not whole.has_day_begun
    restated = await _in_another_unit(tx, whole, instruments)
    has_jumped = await jumps.keep(tx, whole, marks, quotes, instruments)
    if not (new or moved or has_new_rate or is_new_day or restated):
        return has_jumped
    await accounts.lock(tx, book.account)
    if is_new_day:
        stored = await positions.read(tx, book.account, None)
        await days.begin(tx, book.account, whole.day, stored.prices.value_usd(stored.positions))
    if has_new_rate:
        await _keep_rates(tx, book.account, rates)
    if restated:
        await _book_units(tx, book.account, restated, instruments)
    if new:
        await _book_first_prices(tx, book.account, new, quotes, rates, instruments)
    # A position that has changed meanwhile may have been split, and these prices not.
    await tx.execute(
        """UPDATE positions SET last_mark_usd = seen.mark, marked_at = seen.time
           FROM unnest(%(symbols)s::text[], %(marks)s::numeric[], %(times)s::timestamptz[])
                AS seen (symbol, mark, time)
           WHERE account = %(name)s AND positions.symbol = seen.symbol AND revision <= %(read)s""",
        name=book.account,
        read=whole.revision,
        symbols=moved,
        marks=[marks[symbol] for symbol in moved],
        times=[quotes[symbol].time for symbol in moved],
    )
    return bool(new or has_new_rate or is_new_day or restated or has_jumped)


async def _in_another_unit(
    tx: Transaction, whole: AccountSnapshot, instruments: Instruments
) -> list[str]:
    """Holdings that count in a unit which is not known, and closed ones whose unit now is."""
    symbols = [
        symbol
        for symbol, each in whole.book.holdings.items()
        if each.position
        and instruments.find(symbol).unidentified
        and not (
            each.is_unmarked and whole.specs[symbol] in (None, spec_of(instruments.find(symbol)))
        )
    ]
    if NO_CURRENCY in whole.book.foreign_cash:
        stored = await positions.read(tx, whole.book.account, None)
        symbols += [
            symbol
            for symbol, each in stored.positions.items()
            if each.spec
            and each.spec.currency == NO_CURRENCY
            and not each.quantity
            and not instruments.find(symbol).unidentified
        ]
    return symbols


async def _book_units(
    tx: Transaction, account: str, symbols: list[str], instruments: Instruments
) -> None:
    stored = await positions.read(tx, account, symbols)
    entries = [
        Entry(
            account=account,
            type="redefinition",
            time=tx.market_time(),
            time_is_estimate=True,
            source=SYSTEM,
            symbol=symbol,
            spec=spec,
        )
        for symbol, position in stored.positions.items()
        if (spec := spec_of(instruments.find(symbol))) != position.spec
        or (spec.currency == NO_CURRENCY and symbol in stored.prices.marks)
    ]
    if entries:  # else another replica was first
        await journal.book(tx, account, entries, at_broker=True)


async def _keep_rates(tx: Transaction, account: str, rates: Mapping[str, Decimal]) -> None:
    """Cash that gets its first rate adds to equity, and is no profit."""
    stored = await positions.read(tx, account, ())
    first = LastPrices({}, {c: r for c, r in rates.items() if c not in stored.prices.rates})
    latest = LastPrices({}, stored.prices.rates | dict(rates))
    await positions.write(
        tx, account, Stored(stored.positions, stored.cash, latest), first.cash_usd(stored.cash)
    )


async def _book_first_prices(
    tx: Transaction,
    account: str,
    symbols: set[str],
    quotes: Mapping[str, Quote],
    rates: dict[str, Decimal],
    instruments: Instruments,
) -> None:
    stored, entries = await positions.read(tx, account, symbols), []
    for symbol, position in stored.positions.items():
        instrument, quote = instruments.find(symbol), quotes[symbol]
        spec = spec_of(instrument)
        is_known = position.cost_price is not None and symbol in stored.prices.marks
        price: Decimal | None = instrument.to_tick(quote.price) or quote.price
        # A migrated position lacks only its spec, and its move since the last mark is P&L.
        if is_known and not position.spec:
            usd = LastPrices({}, rates).unit_usd(price, spec)
            if usd and is_believable(usd, stored.prices.marks[symbol].usd, instrument.asset_class):
                price = None
        if position.quantity and not (is_known and position.spec == spec):
            entries.append(
                Entry(
                    account=account,
                    type="valuation" if position.spec in (None, spec) else "redefinition",
                    time=tx.market_time(),
                    time_is_estimate=True,
                    source=SYSTEM,
                    symbol=symbol,
                    spec=spec,
                    price=price,
                )
            )
    if entries:
        await journal.book(tx, account, entries, LastPrices({}, rates), at_broker=True)
