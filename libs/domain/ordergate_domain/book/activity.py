"""Makes a journal entry of what an OMS or an admin says has happened."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from ordergate_contracts.currencies import major_unit
from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import digest
from ordergate_contracts.messages.book import Activity
from ordergate_contracts.messages.quotes import Quote
from ordergate_contracts.users import SYSTEM
from ordergate_contracts.values import iso, plain
from ordergate_domain.book.entries import RESTRUCTURING, Entry
from ordergate_domain.instruments.instrument import Instrument, Instruments
from ordergate_domain.instruments.pricing import spec_of

_CLOCK_SKEW = timedelta(minutes=5)
# These can be booked for a holding whose unit is not known.
_WITHOUT_PRICE = ("dividend", "interest", "fee", "split", "symbol_change")


def content_hash(activity: Activity) -> str:
    return digest(activity.model_dump(mode="json", exclude_none=True, exclude={"note"}))[:32]


def entry_for(
    activity: Activity,
    instruments: Instruments,
    quotes: Mapping[str, Quote],
    now: datetime,
    sent_at: datetime,
) -> Entry:
    """Raises BadInput for what cannot be booked."""
    if activity.type in RESTRUCTURING and activity.time and activity.time > now + _CLOCK_SKEW:
        raise BadInput(
            f"{iso(activity.time)} is after the market's time, {iso(now.replace(microsecond=0))}; "
            "send it once it has happened",
            ("time",),
        )
    terms = activity.model_dump(include={"agent", "quantity", "price", "cost", "new", "old"})
    if activity.amount is not None:
        amount, currency = _in_major_unit(activity.amount, activity.currency)
        if activity.type == "fee":
            terms |= {"fees": amount, "fee_currency": currency}
        else:
            sign = -1 if activity.type == "withdrawal" else 1
            terms |= {"amount": sign * amount, "currency": currency}
    if activity.symbol:
        instrument = instruments.find(activity.symbol)
        if activity.type not in _WITHOUT_PRICE:
            instrument = _instrument(instruments, activity.symbol, "symbol")
        terms |= _of_position(activity, instrument, instruments, quotes.get(instrument.symbol))
    return Entry(**_identity(activity, activity.time or sent_at), **terms)


def reversal_of(wrong: Entry, activity: Activity, now: datetime) -> Entry:
    if not wrong.content_hash or wrong.type == "reversal":
        cause = f"an entry of the type {wrong.type} cannot be reversed; book an adjustment"
        raise BadInput(cause, ("reverses",))
    return Entry(
        **_identity(activity, now),
        reverses=wrong.id,
        reversed_type=wrong.type,
        symbol=wrong.symbol,
        to_symbol=wrong.to_symbol,
        new=wrong.old,
        old=wrong.new,
    )


def require_possible(entry: Entry, held: Decimal, instrument: Instrument) -> None:
    """Raises BadInput for the end of a contract that the position or the calendar contradicts."""
    symbol, expiry = instrument.symbol, instrument.expiry
    if entry.type == "expiry" and expiry and entry.time.date() < expiry - timedelta(days=1):
        raise BadInput(f"{symbol} does not expire until {expiry}", ("symbol",))
    if entry.type in ("exercise", "assignment"):
        able = held if entry.type == "exercise" else -held
        if able <= 0 or (entry.quantity or 0) > able:
            has = (
                f"has {'bought' if held > 0 else 'written'} {plain(abs(held))}"
                if held
                else "has no"
            )
            hint = "; a bought option is exercised, and a written one assigned" * (able < 0)
            raise BadInput(
                f"the account {has} {symbol}{hint}", ("quantity" if able > 0 else "type",)
            )


def _identity(activity: Activity, time: datetime) -> dict[str, Any]:
    return activity.model_dump(include={"id", "account", "type"}) | {
        "time": time,
        "time_is_estimate": not activity.time,
        "source": SYSTEM,
        "content_hash": content_hash(activity),
    }


def _in_major_unit(amount: Decimal, unit: str | None) -> tuple[Decimal, str]:
    currency, scale = major_unit(unit or "USD")
    return amount * scale, currency


def _instrument(instruments: Instruments, symbol: str, key: str) -> Instrument:
    try:
        return instruments.identify(symbol)
    except BadInput as fault:
        raise fault.under(key) from None


def _of_position(
    activity: Activity, instrument: Instrument, instruments: Instruments, quote: Quote | None
) -> dict[str, Any]:
    spec = spec_of(instrument)
    terms: dict[str, Any] = {"symbol": instrument.symbol, "spec": spec}
    if activity.fees:
        fees, currency = _in_major_unit(activity.fees, activity.fee_currency or spec.currency)
        terms |= {"fees": fees, "fee_currency": currency}
    match activity.type:
        case "trade" if activity.quantity and activity.price is not None:
            terms["quantity"] = activity.quantity * (1 if activity.side == "buy" else -1)
            terms["price"] = _as_quoted(activity.price, activity.currency, instrument)
        case "adjustment":
            terms["price"] = quote and (instrument.to_tick(quote.price) or quote.price)
            if activity.cost is not None:
                terms["cost"] = _as_quoted(activity.cost, activity.currency, instrument)
        case "symbol_change" if activity.new_symbol:
            terms["to_symbol"] = _instrument(instruments, activity.new_symbol, "new_symbol").symbol
        case "expiry" if instrument.asset_class not in ("option", "future"):
            raise BadInput(f"{instrument.symbol} is no option or future", ("symbol",))
        case "expiry" if spec.is_future and activity.price is None:
            raise BadInput("is required for a future: its final settlement price", ("price",))
        case "exercise" | "assignment":
            if not (instrument.right and instrument.strike and instrument.underlying):
                raise BadInput(f"{instrument.symbol} is no option", ("symbol",))
            underlying = _instrument(instruments, instrument.underlying, "symbol")
            units = instrument.multiplier / underlying.multiplier
            terms |= {
                "to_symbol": underlying.symbol,
                "to_spec": spec_of(underlying),
                "price": _as_quoted(instrument.strike, instrument.currency, underlying),
                "delivers": units if instrument.right == "call" else -units,
            }
    return terms


def _as_quoted(price: Decimal, unit: str | None, instrument: Instrument) -> Decimal:
    """A price in pounds, for a share that is quoted in pence, becomes pence."""
    currency, scale = major_unit(unit or instrument.currency)
    own_currency, own_scale = major_unit(instrument.currency)
    if currency != own_currency:
        cause = f"is {unit}, but {instrument.symbol} is quoted in {instrument.currency}"
        raise BadInput(cause, ("currency",))
    return price * scale / own_scale
