"""The likely cause of each difference in positions and cash, and the entry that would book it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from decimal import Decimal

from ordergate_contracts.values import cents, grouped
from ordergate_domain.book.splits import Ratio, distance, likely_split
from ordergate_domain.instruments.instrument import Instrument, Instruments
from ordergate_domain.instruments.pricing import spec_of
from ordergate_domain.reconciliation.breaks import Difference, Remedy
from ordergate_domain.reconciliation.comparison import SentOrder
from ordergate_domain.reconciliation.movements import Differences

_NOTHING = Decimal(0)
_NEAR = Decimal("1.25")  # how many times one price may be another, and still be about the same
_TELLING_RATIO = 3  # a smaller one is as easily a trade
# The share of its equity that an account's cash may fall short by, and it still trades.
_MOST_SHORTFALL = Decimal("0.01")


@dataclass(frozen=True)
class Evidence:
    instruments: Instruments
    prices: Mapping[str, Decimal] = field(default_factory=dict)  # the latest, as they are quoted
    earlier_prices: Mapping[str, Collection[Decimal]] = field(default_factory=dict)
    trading: Collection[str] = ()  # the symbols whose prices would show a split by now
    orders: Mapping[str, SentOrder] = field(default_factory=dict)
    listed: Collection[str] | None = None  # the other side's working orders
    has_cash: bool = False  # whether cash was compared
    rates: Mapping[str, Decimal] = field(default_factory=dict)
    equity_usd: Decimal | None = None


def explain(found: Differences, seen: Evidence) -> Differences:
    positions = (each for each in found.values() if each.kind == "position")
    held = {each.subject: each.after_trading(-each.traded_since) for each in positions}
    cash = {each.subject: each for each in found.values() if each.kind == "cash"}
    causes = _of_contracts(held, seen)
    causes |= _of_renaming({s: each for s, each in held.items() if s not in causes}, seen)
    explained = dict(found)
    for symbol, each in held.items():
        split = _split(each)
        cause, remedy = causes.get(symbol) or _of_position(each, split, cash, seen)
        about = {"cause": cause, "remedy": remedy, "split": split}
        estimate = _estimate(each, seen.orders[remedy.order_id], seen) if remedy.order_id else None
        explained[each.key] = found[each.key].model_copy(update=about | {"estimate": estimate})
    short_usd = -sum(each.gap * seen.rates.get(each.subject, 0) for each in cash.values())
    is_large = seen.equity_usd is not None and short_usd > _MOST_SHORTFALL * abs(seen.equity_usd)
    traded = {spec_of(seen.instruments.find(symbol)).currency for symbol in held}
    for currency, each in cash.items():
        if currency in traded:
            cause = "it may be the other side of a difference in positions"
        elif any(each.gap * other.gap < 0 for other in cash.values()):
            cause = "it looks like an exchange of currencies"
        elif each.gap > 0:
            cause = "it looks like a dividend, interest or a deposit that was not booked"
        else:
            cause = "it looks like a fee or a withdrawal that was not booked"
        restricts = is_large and each.gap < 0
        explained[each.key] = each.model_copy(update={"cause": cause, "restricts": restricts})
    return explained


def _of_contracts(held: Mapping[str, Difference], seen: Evidence) -> dict[str, tuple[str, Remedy]]:
    """Options and futures that the other side has fewer of."""
    causes = {}
    gaps = {symbol: each.gap for symbol, each in held.items()}
    for symbol, each in held.items():
        contract, ours = seen.instruments.find(symbol), each.ours or _NOTHING
        if ours * each.gap >= 0 or abs(each.gap) > abs(ours):
            continue
        shares = seen.instruments.find(contract.underlying or symbol)
        delivered = -each.gap * contract.multiplier / shares.multiplier
        delivered *= -1 if contract.right == "put" else 1
        gap = gaps.get(shares.symbol, _NOTHING)
        if contract.right and shares.symbol != symbol and abs(gap - delivered) < abs(gap):
            gaps[shares.symbol] -= delivered
            remedy = Remedy(
                how="exercise" if ours > 0 else "assignment", symbol=symbol, quantity=abs(each.gap)
            )
            cause = f"it looks like an {remedy.how} of {grouped(abs(each.gap))} {symbol}"
            causes[symbol] = cause, remedy
            causes.setdefault(shares.symbol, (cause, remedy))
        elif contract.has_expired(each.as_of):
            remedy = Remedy(how="expiry", symbol=symbol, quantity=abs(each.gap))
            causes[symbol] = "it has expired", remedy
    return causes


def _of_renaming(held: Mapping[str, Difference], seen: Evidence) -> dict[str, tuple[str, Remedy]]:
    """One position has gone, and just one other of its size and kind has come, at its price."""
    gone: dict[object, list[str]] = {}
    come: dict[object, list[str]] = {}
    for symbol, each in held.items():
        instrument = seen.instruments.find(symbol)
        if instrument.asset_class == "equity" and not (each.ours and each.theirs):
            alike = (each.ours or each.theirs, instrument.currency)
            (gone if each.ours else come).setdefault(alike, []).append(symbol)
    causes = {}
    for alike_too, (old, *others) in gone.items():
        if others or len(come.get(alike_too, ())) != 1:
            continue
        (new,) = come[alike_too]
        prices = [seen.prices[old]] if old in seen.prices else seen.earlier_prices.get(old, ())
        if new in seen.prices and prices and not _is_near(seen.prices[new], prices):
            continue
        if old in seen.trading and new in seen.trading:
            continue
        remedy = Remedy(how="symbol_change", symbol=old, new_symbol=new)
        causes[old] = causes[new] = f"it looks like a symbol change from {old} to {new}", remedy
    return causes


def _split(found: Difference) -> Remedy | None:
    """A broker may pay cash for the fraction of a share that a split leaves."""
    if not (found.ours and found.theirs and (ratio := likely_split(found.theirs / found.ours))):
        return None
    if abs(found.ours * ratio.factor - found.theirs) >= 1:
        return None
    return Remedy(how="split", symbol=found.subject, new=ratio.new, old=ratio.old)


def _of_position(
    found: Difference, split: Remedy | None, cash: Mapping[str, Difference], seen: Evidence
) -> tuple[str, Remedy]:
    symbol = found.subject
    instrument, price = seen.instruments.find(symbol), seen.prices.get(symbol)
    spec = spec_of(instrument)
    paid = cash.get(spec.currency)
    implied = -paid.gap / found.gap / spec.point_value if paid else _NOTHING
    is_paid = bool(price and implied > 0 and _is_near(price, [implied]))
    is_unpaid = seen.has_cash and not paid and not spec.is_future
    otherwise = Remedy(how="adjustment" if is_unpaid or not price else "trade")
    if split and split.new and split.old and _can_split(instrument) and not is_paid:
        ratio = Ratio(split.new, split.old)
        cause = f"it looks like a {ratio} split"
        if price and _is_near(price * ratio.factor, seen.earlier_prices.get(symbol, ())):
            return cause, split
        if ratio.factor >= _TELLING_RATIO or is_unpaid:
            if symbol not in seen.trading:
                return cause, split
            return f"{cause}, but its price does not show one", otherwise
    prices = [each for each in (price, is_paid and implied) if each]
    if order_id := _likely_order(found, prices, seen):
        remedy = Remedy(how="fill", order_id=order_id)
        return f"it looks like a fill of the order {order_id} that was not reported", remedy
    if is_unpaid:
        return "it looks like a transfer, as the cash agrees", otherwise
    what = f"{'a purchase' if found.gap > 0 else 'a sale'} of {grouped(abs(found.gap))}"
    unit = "" if instrument.currency == "USD" else f" {instrument.currency}"
    at = f" at about {grouped(cents(implied) or implied)}{unit}" if is_paid else ""
    return f"it looks like a trade made elsewhere: {what}{at}", otherwise


def _likely_order(found: Difference, prices: Collection[Decimal], seen: Evidence) -> str | None:
    """One that the other side still lists would have been reported by now."""
    for order_id in found.order_ids:
        order, buys = seen.orders[order_id], found.gap > 0
        could_fill = not prices or any(order.could_fill_near(each, buys=buys) for each in prices)
        if could_fill and order_id not in (seen.listed or ()):
            return order_id
    return None


def _estimate(found: Difference, order: SentOrder, seen: Evidence) -> tuple[Decimal, str] | None:
    instrument = seen.instruments.find(found.subject)
    if not (price := seen.prices.get(found.subject) or order.stop_price or order.limit_price):
        return None
    price = (min if found.gap > 0 else max)(price, order.limit_price or price)
    return instrument.to_tick(price) or price, instrument.currency


def _can_split(instrument: Instrument) -> bool:
    return instrument.asset_class == "equity"


def _is_near(price: Decimal, others: Collection[Decimal]) -> bool:
    return any(distance(price, other) <= _NEAR for other in others if other > 0)
