"""How large a trade should be, what it stands to win and lose, and what it would move."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.quotes import Quote
from ordergate_contracts.messages.terms import Side
from ordergate_contracts.values import iso, plain, usd
from ordergate_domain.book.holding import Holding
from ordergate_domain.instruments.instrument import Instrument
from ordergate_tools import exchange_rates
from ordergate_tools.analytics.risk_measures import MONTH_OF_BARS
from ordergate_tools.analytics.trading_costs import cost_bps
from ordergate_tools.base import Scope
from ordergate_tools.market_data import fresh_quote
from ordergate_tools.results import at_tick, pct, usd_text

# What is assumed when no symbol is named.
_A_SHARE = Instrument("", "equity", "USD", lot=Decimal(1), multiplier=Decimal(1))


@dataclass(frozen=True)
class _Entry:
    instrument: Instrument
    price: Decimal
    quote: Quote | None
    # Dollars for one of its currency. None where its own price is that rate, as for USD/JPY.
    rate_usd: Decimal | None

    def _point_usd(self, price: Decimal) -> Decimal:
        return self.instrument.multiplier * (self.rate_usd or 1 / price)

    @property
    def unit_usd(self) -> Decimal:
        return self.price * self._point_usd(self.price)

    def move_usd(self, price: Decimal) -> Decimal:
        """What one unit wins or loses on the way to a price."""
        return abs(price - self.price) * self._point_usd(price)

    def direction(self, stop_loss: Decimal) -> str:
        if stop_loss == self.price:
            raise BadInput(f"must differ from the entry price, {plain(self.price)}", ("stop_loss",))
        return "long" if stop_loss < self.price else "short"

    def terms(self) -> dict[str, Any]:
        return {
            "symbol": self.instrument.symbol or None,
            "entry_price": plain(self.price),
            "price_time": self.quote and iso(self.quote.time),
        }


async def position_size(
    scope: Scope,
    stop_loss: Decimal,
    symbol: str | None = None,
    entry_price: Decimal | None = None,
    risk_pct: Decimal | None = None,
    risk_usd: Decimal | None = None,
    capital_usd: Decimal | None = None,
) -> dict[str, Any]:
    if risk_pct and risk_usd:
        raise BadInput("give it or risk_usd, not both", ("risk_pct",))
    if risk_pct and risk_pct > 100:
        raise BadInput(f"must be at most 100, not {plain(risk_pct)}", ("risk_pct",))
    if not risk_usd:
        if not risk_pct:
            raise BadInput("it or risk_usd is required for position_size", ("risk_pct",))
        capital_usd = capital_usd or await _equity_usd(scope)
        risk_usd = capital_usd * risk_pct / 100
    entry = await _entry(scope, symbol, entry_price)
    direction, loss_usd = entry.direction(stop_loss), entry.move_usd(stop_loss)
    quantity = entry.instrument.to_lot(risk_usd / loss_usd)
    notional_usd = quantity * entry.unit_usd
    notes = [] if symbol else ["With no symbol, this takes whole units priced in dollars."]
    if not quantity:
        notes.append(f"Even one lot would lose more than {usd(risk_usd)} at the stop.")
    if capital_usd and notional_usd > capital_usd:
        notes.append(f"The position is worth more than the capital of {usd(capital_usd)}.")
    return entry.terms() | {
        "direction": direction,
        "stop_loss": plain(stop_loss),
        "quantity": plain(quantity),
        "notional_usd": usd_text(notional_usd),
        "loss_at_stop_usd": usd_text(quantity * loss_usd),
        "risk_usd": usd_text(risk_usd),
        "capital_usd": usd_text(capital_usd),
        "notes": notes,
    }


async def risk_reward(
    scope: Scope,
    stop_loss: Decimal,
    target_price: Decimal,
    symbol: str | None = None,
    entry_price: Decimal | None = None,
    quantity: Decimal | None = None,
) -> dict[str, Any]:
    entry = await _entry(scope, symbol, entry_price)
    direction = entry.direction(stop_loss)
    if (target_price - entry.price) * (entry.price - stop_loss) <= 0:
        where = "above" if direction == "long" else "below"
        raise BadInput(
            f"must be {where} the entry price of {plain(entry.price)}, as the stop makes this a "
            f"{direction}",
            ("target_price",),
        )
    risk, reward = entry.move_usd(stop_loss), entry.move_usd(target_price)
    return entry.terms() | {
        "direction": direction,
        "stop_distance_pct": pct(float(abs(stop_loss / entry.price - 1))),
        "target_distance_pct": pct(float(abs(target_price / entry.price - 1))),
        "reward_to_risk": round(float(reward / risk), 2),
        "breakeven_win_rate_pct": pct(float(risk / (risk + reward))),
        "loss_at_stop_usd": quantity and usd_text(quantity * risk),
        "gain_at_target_usd": quantity and usd_text(quantity * reward),
    }


async def order_impact(scope: Scope, symbol: str, side: Side, quantity: Decimal) -> dict[str, Any]:
    entry = await _entry(scope, symbol, None)
    instrument, quote = entry.instrument, entry.quote
    notional_usd = quantity * entry.unit_usd
    notes = ["An estimate, not a verdict: the gate checks the order when it is proposed."]
    market = None
    if quote and quote.adv:
        share = float(quantity / quote.adv)
        bars = await scope.market.daily_bars(instrument, MONTH_OF_BARS)
        # Worked over a whole day, an order takes the same share of the volume as it is of ADV.
        bps = cost_bps(instrument.asset_class, quote, bars, share, participation=share)
        market = {
            "pct_of_adv": round(100 * share, 4),
            "estimated_cost_bps": round(bps, 2),
            "estimated_cost_usd": usd_text(notional_usd * Decimal(bps) / 10_000),
        }
    else:
        notes.append(f"The market source has no volume for {symbol}, so no impact is estimated.")

    valued = await scope.valued()
    book, equity = valued.book, valued.book.equity_usd(valued.marks)
    signed = quantity if side == "buy" else -quantity
    position = book.holdings.get(instrument.symbol, Holding()).position
    paid_usd = 0 if instrument.asset_class == "future" else signed * entry.unit_usd
    weight = (position + signed) * entry.unit_usd / equity if equity and equity > 0 else None
    return entry.terms() | {
        "side": side,
        "quantity": plain(quantity),
        "notional_usd": usd_text(notional_usd),
        "market_impact": market,
        "account": {
            "name": scope.account,
            "position_before": plain(position),
            "position_after": plain(position + signed),
            "position_after_pct_of_equity": None if weight is None else pct(float(weight)),
            "cash_before_usd": usd_text(book.cash_usd),
            "cash_after_usd": usd_text(book.cash_usd - paid_usd),
        },
        "notes": notes,
    }


async def _entry(scope: Scope, symbol: str | None, price: Decimal | None) -> _Entry:
    instrument = scope.config.instruments.identify(symbol) if symbol else _A_SHARE
    quote = None
    if not price:
        if not symbol:
            raise BadInput("it or symbol is required", ("entry_price",))
        quote = await fresh_quote(scope.market, instrument)
        price = at_tick(instrument, quote.price)
    if instrument.symbol == f"USD/{instrument.currency}":
        return _Entry(instrument, price, quote, None)
    rate_usd, _ = await exchange_rates.rate(scope, instrument.currency, "USD")
    return _Entry(instrument, price, quote, rate_usd)


async def _equity_usd(scope: Scope) -> Decimal:
    valued = await scope.valued()
    equity = valued.book.equity_usd(valued.marks)
    if equity is None or equity <= 0:
        cause = "a position has no price" if equity is None else f"equity is {usd(equity)}"
        raise BadInput(f"is required, as in the account {cause}", ("capital_usd",))
    return equity
