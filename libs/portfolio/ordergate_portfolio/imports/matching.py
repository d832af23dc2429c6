"""Finds a statement's rows among the entries that the journal has from other sources."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import accumulate

from ordergate_domain.book.entries import RESTRUCTURING, Entry
from ordergate_domain.orders.order import Order
from ordergate_portfolio.imports.unreported import PRICE_TOLERANCE, Unreported

# From noon UTC, which stands for a date, this reaches all of that date's trading hours anywhere.
_SAME_DAY = timedelta(hours=14)
_CASH_LAG, _CORPORATE_LAG = timedelta(hours=36), timedelta(days=4)
_MAX_SEARCH = 1_000_000
_NOTHING = Decimal(0)


@dataclass
class Matches:
    ids: set[str] = field(default_factory=set)  # of the rows that the journal has
    # By the id of a matched row: what the broker charged beyond the fees in the journal.
    fees: dict[str, Decimal] = field(default_factory=dict)
    # By the id of a trade that is not matched: a working order that it may be a fill of.
    unreported: dict[str, str] = field(default_factory=dict)
    # Other trades that are not matched, though the journal has such a one on that day and side.
    doubtful: list[Entry] = field(default_factory=list)


@dataclass(eq=False)
class _Trade:
    """One order's fills of one day, or a trade that was booked as activity."""

    entries: list[Entry]
    is_taken: bool = False

    @property
    def time(self) -> datetime:
        return self.entries[0].time


def match(rows: Sequence[Entry], booked: Sequence[Entry], working: Sequence[Order]) -> Matches:
    """Each booked entry accounts for one row at most, so a second, identical trade is new."""
    matches = Matches()
    _match_trades(
        [each for each in rows if each.type == "trade"], booked, Unreported(working), matches
    )
    others: dict[Hashable, deque[Entry]] = defaultdict(deque)
    for entry in sorted(booked, key=lambda each: each.time):
        if entry.content_hash and entry.type not in ("trade", "reversal"):
            others[_terms(entry)].append(entry)
    for row in sorted(rows, key=lambda each: each.time):
        lag = _CORPORATE_LAG if row.type in RESTRUCTURING else _CASH_LAG
        alike = others[_terms(row)]
        while alike and alike[0].time < row.time - lag:
            alike.popleft()
        if alike and alike[0].time <= row.time + lag:
            alike.popleft()
            matches.ids.add(row.id)
    return matches


def _terms(entry: Entry) -> Hashable:
    if entry.type in RESTRUCTURING:
        return entry.type, entry.symbol
    if entry.amount or entry.type == "fee":
        kind = "income" if entry.type in ("dividend", "interest") else entry.type
        return kind, entry.amount, entry.currency, entry.fees, entry.fee_currency
    return entry.type, entry.symbol, entry.quantity, entry.cost


def _match_trades(
    rows: list[Entry], booked: Sequence[Entry], unreported: Unreported, matches: Matches
) -> None:
    trades = _trades(booked)
    days: dict[tuple[str, bool, date], list[Entry]] = defaultdict(list)
    for row in sorted(rows, key=lambda each: each.time):
        days[row.symbol, (row.quantity or 0) > 0, row.time.date()].append(row)
    for (symbol, is_buy, day), own in days.items():
        near = [
            trade
            for shift in (-1, 0, 1)
            for trade in trades.get((symbol, is_buy, day + timedelta(shift)), ())
            if not trade.is_taken
            and own[0].time - _SAME_DAY <= trade.time <= own[-1].time + _SAME_DAY
        ]
        for found, theirs in _alike(own, near):
            matches.ids.update(row.id for row in found)
            _compare_fees(found, [e for trade in theirs for e in trade.entries], matches)
            for trade in theirs:
                trade.is_taken = True
        reported: dict[str, Decimal] = defaultdict(Decimal)
        for trade in (each for each in near if not each.is_taken):
            reported[trade.entries[0].order_id or ""] += abs(_quantity(trade.entries))
        for row in (each for each in own if each.id not in matches.ids):
            until = row.time + _SAME_DAY
            if order_id := unreported.take(symbol, _quantity([row]), until, row.price, reported):
                matches.unreported[row.id] = order_id
            elif reported:
                matches.doubtful.append(row)


def _trades(booked: Sequence[Entry]) -> dict[tuple[str, bool, date], list[_Trade]]:
    trades: dict[tuple[str, bool, date], list[_Trade]] = defaultdict(list)
    latest: dict[str, _Trade] = {}
    for entry in booked:
        if entry.type not in ("execution", "correction", "trade"):
            continue
        trade = latest.get(entry.order_id or "")
        if trade and (not entry.quantity or entry.time - trade.time < _SAME_DAY):
            trade.entries.append(entry)
        elif entry.quantity:
            trade = latest[entry.order_id or entry.id] = _Trade([entry])
            trades[entry.symbol, entry.quantity > 0, entry.time.date()].append(trade)
    return trades


def _alike(rows: list[Entry], trades: list[_Trade]) -> Iterator[tuple[list[Entry], list[_Trade]]]:
    """A broker may list an order as one row or as each execution, and may join orders too."""
    by_quantity: dict[Decimal, dict[Decimal, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for row in reversed(rows):
        by_quantity[_quantity([row])][row.price or _NOTHING].append(row)
    taken, rest = set(), []
    for trade in trades:
        prices, price = by_quantity[_quantity(trade.entries)], _price(trade.entries)
        if prices and price not in prices:
            price = min((abs(each - price), each) for each in prices)[1]
        if prices and _is_same(prices[price][-1:], trade.entries):
            taken.add((row := prices[price].pop()).id)
            if not prices[price]:
                del prices[price]
            yield [row], [trade]
        else:
            rest.append(trade)
    left = [row for row in rows if row.id not in taken]
    if left and rest and _is_same(left, [entry for trade in rest for entry in trade.entries]):
        yield left, rest
    elif len(left) * len(rest) <= _MAX_SEARCH:
        for trade in rest:
            if run := _run_like(left, trade.entries):
                yield left[run], [trade]
                del left[run]


def _run_like(rows: list[Entry], fills: list[Entry]) -> slice | None:
    """Rows that follow one another, and come to the same as these fills."""
    sums = accumulate((row.quantity or _NOTHING for row in rows), initial=_NOTHING)
    ends = {total: index for index, total in enumerate(sums)}
    quantity = _quantity(fills)
    for total, start in ends.items():
        if (end := ends.get(total + quantity)) and _is_same(rows[start:end], fills):
            return slice(start, end)
    return None


def _quantity(entries: list[Entry]) -> Decimal:
    return sum((each.quantity or _NOTHING for each in entries), _NOTHING)


def _price(entries: list[Entry]) -> Decimal:
    value = sum(((each.quantity or 0) * (each.price or _NOTHING) for each in entries), _NOTHING)
    return value / (_quantity(entries) or 1)


def _is_same(rows: list[Entry], fills: list[Entry]) -> bool:
    price = _price(fills)
    is_near = abs(_price(rows) - price) <= price * PRICE_TOLERANCE
    return is_near and _quantity(rows) == _quantity(fills)


def _compare_fees(rows: list[Entry], fills: list[Entry], matches: Matches) -> None:
    """Many an OMS reports no fees, and the statement is then the first to tell of them."""
    currencies = {each.fee_currency or "USD" for each in (*rows, *fills) if each.fees}
    charged = [row for row in rows if row.fees]
    if charged and len(currencies) == 1 and fills[0].order_id:
        theirs, ours = (sum(e.fees or _NOTHING for e in each) for each in (rows, fills))
        if theirs != ours:
            matches.fees[charged[0].id] = Decimal(theirs - ours)
