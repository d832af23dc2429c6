"""What journal entries did to positions and cash, and what that does to the differences.

The other side's figures are of one moment. An entry that they already counted closes a gap.
Any other entry will move both sides alike, and leaves the gap as it is.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from ordergate_domain.book import projection
from ordergate_domain.book.entries import RESTRUCTURING, Entry
from ordergate_domain.book.positions import Position, add, after_split
from ordergate_domain.book.projection import Positions
from ordergate_domain.reconciliation.breaks import Difference, Key, Remedy

Differences = dict[Key, Difference]

_NOTHING, _ALL = Decimal(0), Decimal(1)
# How long after a snapshot the report of a fill that it counted may be sent.
REPORTED_WITHIN = timedelta(minutes=2)


@dataclass(frozen=True)
class Movement:
    entry: Entry
    quantities: dict[str, Decimal]
    cash: dict[str, Decimal]


def depends_on_history(entry: Entry, *, for_cash: bool = True) -> bool:
    if entry.type in (*RESTRUCTURING, "correction", "reversal", "redefinition"):
        return True
    return for_cash and entry.is_fill and bool(entry.spec and entry.spec.is_future)


def movements(
    entries: Sequence[Entry], before: Positions, after: Positions, symbols: Collection[str]
) -> list[Movement]:
    """`before` and `after` have `symbols`, among them each whose entries depend on its history.

    What such entries did together is put down to the last of them.
    """
    moved: list[Movement] = []
    last: dict[str, Movement] = {}
    rest = {symbol: _change(before[symbol], after[symbol]) for symbol in symbols}
    for entry in entries:
        moved.append(movement := Movement(entry, {}, {}))
        if entry.symbol in rest and depends_on_history(entry):
            last |= dict.fromkeys(entry.symbols, movement)
            continue
        alone = projection.project([entry])[entry.symbol]
        add(movement.quantities, entry.symbol, alone.quantity)
        movement.cash.update(alone.cash)
        if entry.symbol in rest:
            rest[entry.symbol] = _change(alone, rest[entry.symbol])
    for symbol, left in rest.items():
        # A symbol with no such entry of its own was changed through one that it is linked to.
        if owner := last.get(symbol) or next(reversed(last.values()), None):
            add(owner.quantities, symbol, left.quantity)
            for currency, amount in left.cash.items():
                add(owner.cash, currency, amount)
    return moved


def _change(before: Position, after: Position) -> Position:
    cash = defaultdict(Decimal, after.cash)
    for currency, amount in before.cash.items():
        cash[currency] -= amount
    return Position(quantity=after.quantity - before.quantity, cash=dict(cash))


def follow(found: Differences, movement: Movement, now: datetime) -> None:
    """Bring the differences up to date with an entry that their figures leave out."""
    entry, changes = movement.entry, movement.quantities
    held = [each for symbol in changes if (each := found.get(("position", symbol)))]
    share = max((_counted(each, entry, changes[each.subject], now) for each in held), default=0)
    for each in held if share else ():
        _move(found, each, changes[each.subject] * share)
    for currency, amount in movement.cash.items():
        if cash := found.get(("cash", currency)):
            is_alone = not changes or _is_earlier(entry, cash, now)
            part = share or (_counted(cash, entry, amount, now) if is_alone else 0)
            _move(found, cash, amount * part)
    if not share and (later := found.get(("position", entry.symbol))):
        if entry.is_fill:
            found[later.key] = later.after_trading(changes.get(entry.symbol, _NOTHING))
        else:
            _carry(found, later, entry)
    if not entry.order_id:
        found.pop(("refused", entry.id), None)
    if entry.type in ("trade", "adjustment"):
        for each in [each for each in found.values() if each.symbol == entry.symbol]:
            if each.shares == entry.quantity:
                del found[each.key]


def _is_earlier(entry: Entry, found: Difference, now: datetime) -> bool:
    # A restart may have set the market clock back.
    return entry.time <= found.as_of <= now


def _counted(found: Difference, entry: Entry, change: Decimal, now: datetime) -> Decimal:
    """The share of an entry that the other side had counted."""
    if _is_earlier(entry, found, now):
        return _ALL
    if entry.type == "execution" and found.kind == "position":
        is_suspect = bool(found.remedy and found.remedy.order_id == entry.order_id)
        is_prompt = entry.time <= found.as_of + REPORTED_WITHIN
        if change * found.gap > 0 and (
            is_suspect or (is_prompt and entry.order_id in found.order_ids)
        ):
            return min(_ALL, found.gap / change)
        return _NOTHING
    narrows = abs(found.gap - change) < abs(found.gap)
    return _ALL if entry.time_is_estimate and narrows else _NOTHING


def _move(found: Differences, each: Difference, change: Decimal) -> None:
    if not change:
        return
    moved = each.with_figures(round((each.ours or 0) + change, 12), each.theirs or _NOTHING)
    if abs(moved.gap) <= each.tolerance:
        del found[each.key]
    elif each.kind == "position" and not (each.remedy and each.remedy.how == "fill"):
        found[each.key] = _unexplained(moved)
    else:
        found[each.key] = moved


def _carry(found: Differences, each: Difference, entry: Entry) -> None:
    """A later split or change of symbol applies to both sides."""
    ours, theirs = each.ours or _NOTHING, each.theirs or _NOTHING
    if entry.new and entry.old:
        ours, theirs = (after_split(side, entry.new, entry.old) for side in (ours, theirs))
    elif entry.type != "symbol_change":
        return
    del found[each.key]
    if other := found.get(("position", entry.to_symbol or "")):
        ours, theirs = ours + (other.ours or 0), theirs + (other.theirs or 0)
        del found[other.key]
    if ours != theirs:
        moved = _unexplained(each.with_figures(ours, theirs, entry.to_symbol))
        since = {"as_of": max(entry.time, each.as_of), "traded_since": _NOTHING}
        found[moved.key] = moved.model_copy(update=since)


def _unexplained(each: Difference) -> Difference:
    """Its cause was for other figures."""
    how = "adjustment" if each.remedy and each.remedy.how == "adjustment" else "trade"
    return each.model_copy(update={"cause": None, "remedy": Remedy(how=how), "split": None})
