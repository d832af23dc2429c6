"""What each type of entry does to positions and cash.

Entries take effect in the order of their times, whatever the order in which they were booked.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

from ordergate_contracts.symbols import CURRENCIES
from ordergate_domain.book.entries import NO_SYMBOL, RESTRUCTURING, Entry
from ordergate_domain.book.positions import Position, add

Positions = defaultdict[str, Position]

_NOTHING = Decimal(0)
_REWRITING = ("correction", "reversal", "redefinition")


def follows(entry: Entry, positions: Positions) -> bool:
    """Whether it can be applied as it comes. If not, its symbols' entries must be replayed."""
    if entry.type in _REWRITING:
        return False
    times = (positions[symbol].time for symbol in entry.symbols)
    return all(time is None or time <= entry.time for time in times)


def in_effect(booked: Sequence[Entry]) -> list[Entry]:
    """Those that still stand, in the order in which to apply them."""
    reversed_ids = {entry.reverses for entry in booked}
    standing: list[Entry | None] = []
    of_order: defaultdict[str | None, list[int]] = defaultdict(list)
    for entry in booked:
        if entry.id in reversed_ids or entry.type == "reversal":
            continue
        if entry.type == "correction" and (places := of_order[entry.order_id]):
            # It stands where the last fill did. Fees may have been reported later, after a split.
            old = [(place, each) for place in places if (each := standing[place])]
            last_place, last = next((each for each in old[::-1] if each[1].quantity), old[-1])
            for place in places:
                standing[place] = None
            if not entry.restated_at or entry.restated_at < last.time:
                standing[last_place] = entry.model_copy(update={"time": last.time})
                continue
        if entry.order_id:
            of_order[entry.order_id].append(len(standing))
        standing.append(entry)
    kept = [entry for entry in standing if entry]
    # A redefinition is true of the symbol's whole history. An opening balance has no true date.
    redefinitions = [entry for entry in kept if entry.type == "redefinition"]
    openings = [entry for entry in kept if entry.type == "opening"]
    dated = (entry for entry in kept if entry.type not in ("redefinition", "opening"))
    return [*redefinitions, *openings, *sorted(dated, key=lambda entry: entry.time)]


def project(entries: Iterable[Entry], positions: Positions | None = None) -> Positions:
    positions = defaultdict(Position) if positions is None else positions
    for entry in entries:
        apply(entry, positions)
    return positions


def apply(entry: Entry, positions: Positions) -> None:
    position, quantity = positions[entry.symbol], entry.quantity or _NOTHING
    amount, currency = entry.amount or _NOTHING, entry.currency or "USD"
    position.spec = entry.spec if entry.type == "redefinition" else position.spec or entry.spec
    match entry.type:
        case "execution" | "correction" | "trade" if quantity:
            position.fill(quantity, entry.price or _NOTHING, entry.agent)
        case "opening" | "deposit" | "withdrawal" | "adjustment":
            add(position.cash, currency, amount)
            leaving = _NOTHING
            if quantity * position.quantity < 0:  # it leaves at cost, so nothing is realised
                leaving = min(abs(quantity), abs(position.quantity)).copy_sign(quantity)
            position.move(leaving, None, None)
            position.move(quantity - leaving, entry.price, None)
            if entry.cost is not None:
                position.set_cost(entry.cost)
        case "dividend" | "interest":
            position.receive(amount, currency)
        case "valuation" if entry.price is not None:
            position.set_unknown_cost(entry.price)
        case "split" if entry.new and entry.old:
            position.split(entry.new, entry.old)
        case "symbol_change" if entry.to_symbol:
            position.hand_over(positions[entry.to_symbol])
        case "expiry":
            ending = min(quantity or abs(position.quantity), abs(position.quantity))
            position.fill(-ending.copy_sign(position.quantity), entry.price or _NOTHING, None)
        case "exercise" | "assignment" if entry.to_symbol:
            _deliver(entry, position, positions[entry.to_symbol])
    if entry.fees:
        _charge(entry, entry.fees, position)
    if entry.symbol != NO_SYMBOL and entry.type not in ("opening", "redefinition"):
        for symbol in entry.symbols:
            positions[symbol].time = entry.time
            if entry.type in RESTRUCTURING:
                positions[symbol].restructured_at = entry.time


def _deliver(entry: Entry, option: Position, underlying: Position) -> None:
    """The option ends at nothing, and its underlying trades at the strike."""
    sign = 1 if entry.type == "exercise" else -1
    contracts = sign * (entry.quantity or max(sign * option.quantity, _NOTHING))
    holder = option.largest_holder()
    option.fill(-contracts, _NOTHING, holder)
    underlying.spec = underlying.spec or entry.to_spec
    underlying.fill(contracts * (entry.delivers or _NOTHING), entry.price or _NOTHING, holder)


def _charge(entry: Entry, fees: Decimal, position: Position) -> None:
    """A fee in the asset itself, as in BTC for BTC/USD, comes out of the position."""
    currency, paid_by = entry.fee_currency or "USD", position.lot(entry.agent).fees
    if entry.symbol.startswith(f"{currency}/") and currency not in CURRENCIES and position.spec:
        price = entry.price or position.cost_price or _NOTHING
        position.move(-fees, price, entry.agent)
        add(paid_by, position.spec.currency, fees * price * position.spec.point_value)
    else:
        add(position.cash, currency, -fees)
        add(paid_by, currency, fees)
