"""The shapes of `data` that several planners share."""

from contextlib import suppress
from decimal import Decimal
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ordergate_contracts.config.accounts import Positions
from ordergate_contracts.currencies import Currency
from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.actions import MAX_ACTIONS
from ordergate_contracts.messages.signals import Signal
from ordergate_contracts.models import StrictModel
from ordergate_contracts.symbols import Symbol
from ordergate_contracts.values import Amount, NotNegative, Positive, Time, iso, to_decimal
from ordergate_orchestrator.planning.context import PlanningContext
from ordergate_orchestrator.planning.mentions import symbols_in_text

Shape = TypeVar("Shape", bound=StrictModel)

Percent = Annotated[Positive, Field(le=100)]

# In capitals, CASH is a ticker.
CASH_KEYS = ("cash", "Cash")
_MAX_MENTIONS = 20
# Several are also the tickers of shares or funds, so a planner must not guess which is meant.
_COINS = frozenset({"ADA", "BTC", "DOGE", "ETH", "LTC", "SOL", "XBT", "XRP"})


class GivenBar(StrictModel):
    time: Time
    open: Positive | None = None
    high: Positive | None = None
    low: Positive | None = None
    close: Positive
    volume: NotNegative | None = None


def _oldest_first(bars: list[GivenBar]) -> list[GivenBar]:
    by_time: dict[Time, GivenBar] = {}
    for index, bar in enumerate(bars):
        if bar.time in by_time:
            raise BadInput(f"{iso(bar.time)} is listed twice", (index, "time"))
        by_time[bar.time] = bar
    return [by_time[time] for time in sorted(by_time)]


Bars = Annotated[list[GivenBar], AfterValidator(_oldest_first)]


class _Lot(StrictModel):
    symbol: Symbol
    quantity: Amount


def _by_symbol(positions: Any) -> Any:
    """A list of lots, as a broker exports them, becomes one quantity a symbol."""
    if not isinstance(positions, list):
        return positions
    totals: dict[str, Decimal] = {}
    for index, row in enumerate(positions):
        try:
            lot = _Lot.read(row)
        except BadInput as error:
            raise error.under(index) from None
        totals[lot.symbol] = totals.get(lot.symbol, Decimal(0)) + lot.quantity
    return totals


def _by_currency(cash: Any) -> Any:
    """A figure alone is in dollars."""
    return cash if cash is None or isinstance(cash, dict) else {"USD": to_decimal(cash)}


class Portfolio(StrictModel):
    positions: Annotated[
        Annotated[Positions, Field(max_length=MAX_ACTIONS)] | None, BeforeValidator(_by_symbol)
    ] = None
    cash: Annotated[dict[Currency, Amount] | None, BeforeValidator(_by_currency)] = None

    @model_validator(mode="before")
    @classmethod
    def _take_cash_from_positions(cls, data: Any) -> Any:
        if not (isinstance(data, dict) and isinstance(data.get("positions"), dict)):
            return data
        positions = dict(data["positions"])
        data = data | {"positions": positions}
        for key in positions.keys() & CASH_KEYS:
            if "cash" in data:
                raise BadInput("cash is given twice", ("positions", key))
            data["cash"] = positions.pop(key)
        return data

    def held(self, context: PlanningContext) -> dict[str, Decimal]:
        """The positions given, or else the account's."""
        if self.positions is None:
            return context.positions()
        return {symbol: quantity for symbol, quantity in self.positions.items() if quantity}

    async def cash_usd(self, context: PlanningContext) -> Decimal:
        """The cash given, at our exchange rates."""
        balances = (self.cash or {}).items()
        return sum([await context.in_usd(*each) for each in balances if each[1]], Decimal(0))


def read_data(shape: type[Shape], signal: Signal) -> Shape:
    try:
        return shape.read({} if signal.data is None else signal.data)
    except BadInput as error:
        raise error.under("data") from None


async def subject_of(signal: Signal, in_data: str | None, context: PlanningContext) -> str | None:
    """The one symbol that a signal is about. Raises BadInput if there could be several."""
    if signal.symbol and in_data and signal.symbol != in_data:
        raise BadInput(f"is {in_data}, but the signal's is {signal.symbol}", ("data", "symbol"))
    if named := signal.symbol or in_data:
        return context.instruments.find(named).symbol
    mentioned = symbols_in_text(signal.input)[:_MAX_MENTIONS]
    paired = {symbol.partition("/")[0] for symbol in mentioned if "/" in symbol} & _COINS
    mentioned = [symbol for symbol in mentioned if symbol not in paired]
    priced = []
    for symbol in mentioned:
        with suppress(BadInput):
            priced.append((await context.priced(symbol)).symbol)
    if len(priced) > 1:
        raise BadInput(f"is required, as the text names {' and '.join(priced)}", ("symbol",))
    subject = next(iter(priced or mentioned), None)
    if subject in _COINS and subject not in {
        *context.positions(),
        *context.instruments.definitions,
    }:
        raise BadInput(
            f"write {subject}/USD for the coin. If you mean a share, give {subject} as the symbol",
            ("input",),
        )
    return subject


def no_symbol() -> BadInput:
    return BadInput(
        "is required, unless the text names one in capitals, such as AAPL or EUR/USD", ("symbol",)
    )
