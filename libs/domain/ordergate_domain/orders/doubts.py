"""What to believe of an execution report. A fill is never dropped for one doubtful field."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.orders import ENDED, OrderReport
from ordergate_contracts.values import plain
from ordergate_domain.book.splits import distance
from ordergate_domain.events.orders import OrderReported
from ordergate_domain.orders.order import Order
from ordergate_domain.reconciliation.breaks import Difference, Remedy

_NOTHING = Decimal(0)
_NEAR = Decimal("1.25")
_PAST_LIMIT = Decimal("1.02")
# How many times the expected price, or what fraction of it, a fill's may be.
_PRICE_FACTOR, _OPTION_PRICE_FACTOR = 3, 20
_MOST_FEES_USD = Decimal(100)  # more is believed only up to the fill's own value


class Received(OrderReport):
    """A report, less the fields that could not be read."""

    unread: Sequence[str] = ()


def read_report(data: Any) -> Received:
    """Raises BadInput only if it tells of no fill, or of none that can be counted."""
    try:
        return Received.read(data | {"unread": ()} if isinstance(data, dict) else data)
    except BadInput as fault:
        if fault.path == ("average_price",) and data.get("filled_quantity") in (0, "0"):
            return read_report(data | {"average_price": None})  # it is the price of no fill
        if not tells_of_fill(data) or fault.path[:1] in ((), ("order_id",)):
            raise
        field, first = str(fault.path[0]), fault
    if field == "filled_quantity" and data.get("status") != "filled":
        raise first
    if field == "filled_quantity" and data.get(field) in (0, "0"):
        if not data.get("revision"):
            raise first
        return read_report(data | {"status": "cancelled"})  # a bust of the whole
    stand_in = {"status": "partially_filled", "average_price": 1, "filled_quantity": 1}.get(field)
    without = {"fees": None} if field == "fee_currency" else {}
    rest = read_report(data | without | {field: stand_in})
    blank = {} if field == "status" else {field: None}
    return rest.model_copy(update=blank | {"unread": (str(first), *rest.unread)})


def tells_of_fill(data: Any) -> bool:
    return isinstance(data, dict) and (
        data.get("status") in ("filled", "partially_filled")
        or data.get("filled_quantity") not in (None, 0, "0")
        or bool(data.get("revision"))  # a bust
    )


@dataclass(frozen=True)
class Doubt:
    field: str
    message: str
    cause: str | None = None
    ours: Decimal | None = None
    theirs: Decimal | None = None
    remedy: Remedy | None = None
    shares: Decimal | None = None  # what it would add to the order's fills

    def as_break(self, order: Order, time: datetime) -> Difference:
        sign = 1 if order.message.side == "buy" else -1
        return Difference(
            kind="report",
            subject=f"{order.order_id} {self.field}",
            message=f"{order.order_id} in {order.message.symbol} {self.message}",
            ours=self.ours,
            theirs=self.theirs,
            cause=self.cause,
            as_of=time,
            remedy=self.remedy or Remedy(how="dismiss"),
            symbol=order.message.symbol if self.shares else None,
            shares=self.shares and sign * self.shares,
        )


def believe(
    order: Order,
    said: OrderReported,
    unread: Sequence[str] = (),
    market_price: Decimal | None = None,
) -> tuple[OrderReported, list[Doubt]]:
    """The report as it is to be applied, and what was doubted in it. A repeat raises no doubt."""
    if (revision := said.revision or 0) < order.revision:
        return said.model_copy(update={"filled_quantity": None, "average_price": None}), []
    whole, is_revised = order.message.quantity, revision > order.revision
    filled, price = said.filled_quantity, said.average_price
    doubts = []
    # A fill with no price has a doubt of its own.
    if faults := "; ".join(each for each in unread if not each.startswith("average_price")):
        cause = "the rest of the report is booked"
        doubts.append(Doubt("fields", f"was reported with a fault: {faults}", cause))
    changes: dict[str, Any] = {}
    if filled is None and said.status == "filled":
        changes["filled_quantity"] = filled = whole
    if filled and filled > whole:
        doubts.append(_overfilled(order, filled, price))
        changes["filled_quantity"] = filled = whole
    if filled and (is_revised or filled > order.filled_quantity):
        if not price or not (is_plausible(order, price) or _has_moved(order, price, market_price)):
            doubts.append(_doubted_price(order, said, filled))
            changes |= {"average_price": _expected_price(order), "is_price_estimated": True}
    elif filled and price and filled == order.filled_quantity and not order.assume_fill:
        if order.is_price_estimated and is_plausible(order, price):
            changes["is_correction"] = True
        elif not order.is_price_estimated and not _rounds_to(price, order.average_price or price):
            doubts.append(_other_price(order, said, filled, price))
    elif filled is not None and filled < order.filled_quantity and said.status in ENDED:
        doubts += [] if is_revised else [_fewer(order, said, filled)]
    if (said.fees or said.fees_usd) and (doubt := _doubted_fees(order, said, filled)):
        doubts.append(doubt)
        changes |= {"fees": None, "fees_usd": None, "fee_currency": None}
    if doubts:
        changes["disputed"] = key = totals_key(revision, said.filled_quantity, price, doubts)
        if key in order.disputed:
            doubts = []
    elif order.status in ENDED and (filled or 0) > order.filled_quantity:
        # The fill was overtaken by the order's end, and a repeat of that contradicts nothing new.
        changes["disputed"] = totals_key(revision, order.filled_quantity, order.average_price)
    return said.model_copy(update=changes) if changes else said, doubts


def mended_by(before: Order, after: Order) -> list[str]:
    """The subjects of the order's breaks that its new figures put out of date."""
    fields = set()
    if after.revision > before.revision or after.filled_quantity != before.filled_quantity:
        fields |= {"quantity", "price"}
    if after.revision > before.revision:
        fields |= {"fields", "fees"}
    if before.is_price_estimated and not after.is_price_estimated:
        fields.add("price")
    if after.total_fees != before.total_fees:
        fields.add("fees")
    return [f"{after.order_id} {field}" for field in fields]


def totals_key(
    revision: int, filled: Decimal | None, price: Decimal | None, doubts: Sequence[Doubt] = ()
) -> str:
    others = "".join(f" {each.field}" for each in doubts if each.field in ("fields", "fees"))
    totals = f"{plain(filled)} at {plain(price or _NOTHING)}" if filled else "0"
    return f"{revision}: {totals}{others}"


def _expected_price(order: Order) -> Decimal:
    terms = order.message
    if terms.limit_price and not terms.trades_at_once:
        return terms.limit_price
    return terms.stop_price or terms.reference_price


def is_plausible(order: Order, price: Decimal) -> bool:
    terms, expected = order.message, _expected_price(order)
    if limit := terms.limit_price:
        over = price / limit if terms.side == "buy" else limit / price
        if over > _PAST_LIMIT:
            return False
    return is_believable(price, expected, terms.asset_class)


def is_believable(price: Decimal, expected: Decimal, asset_class: str) -> bool:
    factor = _OPTION_PRICE_FACTOR if asset_class == "option" else _PRICE_FACTOR
    return expected / factor <= price <= expected * factor


def _has_moved(order: Order, price: Decimal, market_price: Decimal | None) -> bool:
    """Whether the market itself has left the order's prices far behind, and gone to this one."""
    if not market_price:
        return False
    return distance(price, market_price) <= _NEAR < distance(market_price, _expected_price(order))


def _rounds_to(one: Decimal, other: Decimal) -> bool:
    """At the fewer of their decimals, but to the cent at least and to six places at most."""
    places = min(-int(each.normalize().as_tuple().exponent) for each in (one, other))
    return abs(one - other) <= Decimal(5).scaleb(-min(max(places, 2), 6) - 1)


def _taking(order: Order, said: OrderReported, filled: Decimal, price: Decimal | None) -> Remedy:
    totals = {"filled_quantity": filled, "average_price": price if filled else None}
    status = "cancelled" if said.status == "filled" and not filled else said.status
    report = OrderReport.read({"order_id": order.order_id, "status": status} | totals)
    return Remedy(how="correction", order_id=order.order_id, report=report)


def _overfilled(order: Order, filled: Decimal, price: Decimal | None) -> Doubt:
    whole = order.message.quantity
    extra, is_buy = filled - whole, order.message.side == "buy"
    return Doubt(
        "quantity",
        f"was reported with {plain(filled)} filled, which is more than the order's {plain(whole)}",
        f"the OMS overfilled it, or the report is wrong; {plain(whole)} are booked",
        whole,
        filled,
        Remedy(
            how="trade",
            symbol=order.message.symbol,
            quantity=extra if is_buy else -extra,
            price=price if price and is_plausible(order, price) else None,
        ),
        extra,
    )


def _doubted_price(order: Order, said: OrderReported, filled: Decimal) -> Doubt:
    """Settling keeps the expected price, unless the admin gives the true one."""
    expected, price, limit = _expected_price(order), said.average_price, order.message.limit_price
    bound = f"its limit is {plain(limit)}" if limit else f"it was expected near {plain(expected)}"
    reported = f"at {plain(price)}, but {bound}" if price else "with no price"
    times = price and distance(price, expected)
    is_slip = times and any(abs(times / power - 1) < Decimal("0.1") for power in (10, 100, 1000))
    cause = "it looks like a slipped decimal point, or another unit; " if is_slip else ""
    return Doubt(
        "price",
        f"was reported filled {reported}",
        f"{cause}the fill is booked at {plain(expected)} for now",
        expected,
        price,
        _taking(order, said, filled, expected),
    )


def _other_price(order: Order, said: OrderReported, filled: Decimal, price: Decimal) -> Doubt:
    booked = order.average_price or _NOTHING
    return Doubt(
        "price",
        f"has {plain(filled)} filled at {plain(booked)}, and was then reported at {plain(price)}",
        "it looks like a correction that lacks a higher revision",
        booked,
        price,
        _taking(order, said, filled, price if is_plausible(order, price) else booked),
    )


def _fewer(order: Order, said: OrderReported, filled: Decimal) -> Doubt:
    booked, price = order.filled_quantity, said.average_price
    return Doubt(
        "quantity",
        f"has {plain(booked)} filled, and was then reported {said.status} with {plain(filled)}",
        "it looks like a bust that lacks a higher revision",
        booked,
        filled,
        _taking(
            order,
            said,
            filled,
            price if price and is_plausible(order, price) else order.average_price,
        ),
        filled - booked,
    )


def _doubted_fees(order: Order, said: OrderReported, filled: Decimal | None) -> Doubt | None:
    """Fees that are larger than what was traded."""
    fees, currency = order.fees_in(said) or (_NOTHING, "USD")
    if not order.point_value_usd:  # its unit is unknown
        return None
    filled, spec = filled or order.filled_quantity, order.spec
    value_usd = max(filled * _expected_price(order) * order.point_value_usd, _MOST_FEES_USD)
    if currency == "USD":
        most = value_usd
    elif currency == spec.currency:
        most = value_usd * spec.point_value / order.point_value_usd
    elif order.message.symbol.startswith(f"{currency}/"):
        most = filled / 2
    else:
        return None
    if abs(fees) <= most:
        return None
    message = f"was reported with fees of {plain(fees)} {currency}, which is too much for its fill"
    return Doubt("fees", message, "the fill is booked without them", theirs=fees)
