"""Alpaca's prices for several instruments of one class: now, or at a moment in the past."""

import asyncio
from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from pydantic import model_validator

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.quotes import Quote
from ordergate_contracts.models import Model
from ordergate_contracts.values import NotNegative, Positive, Time, iso
from ordergate_domain.instruments.instrument import Instrument
from ordergate_market.sources.alpaca.alpaca_api import AlpacaApi, Page
from ordergate_market.sources.alpaca.alpaca_bars import MINUTE, endpoint, last_minute

SOURCE = "alpaca"

# A quiet symbol's last trade goes stale while its bid and ask are still live.
_TRADE_PREFERRED = timedelta(seconds=5)
_WIDEST_SPREAD = Decimal("0.01")

# A price, the cause of there being none, or None for a symbol that Alpaca does not know.
Outcome = Quote | str | None


class _Trade(Model):
    t: Time
    p: Positive


class _BidAndAsk(Model):
    t: Time
    bp: NotNegative  # zero: nobody bids
    ap: NotNegative


class _Snapshot(Model):
    latestTrade: _Trade | None = None
    latestQuote: _BidAndAsk | None = None


class _Rate(Model):
    t: Time
    mp: Positive
    bp: Positive | None = None
    ap: Positive | None = None


class _Latest(Model):
    """Each entry is read apart, so that one symbol's junk costs no other its price."""

    entries: dict[str, Any]

    @model_validator(mode="before")
    @classmethod
    def _unwrap(cls, data: Any) -> Any:
        if isinstance(data, dict):
            data = data.get("snapshots", data.get("rates", data))  # coins, FX, shares
        return {"entries": data}


class _Rates(Page):
    rates: dict[str, list[_Rate]]


async def latest_prices(api: AlpacaApi, instruments: Sequence[Instrument]) -> dict[str, Outcome]:
    is_fx = instruments[0].asset_class == "fx"
    names = {_pair(each) if is_fx else each.symbol: each for each in instruments}
    if is_fx:
        path, query = "/v1beta1/forex/latest/rates", {"currency_pairs": ",".join(names)}
    else:
        path, query = endpoint(api, instruments[0], "snapshots")
        query["symbols"] = ",".join(names)
    entries = (await api.get(path, query, _Latest, for_price=True)).entries
    outcomes: dict[str, Outcome] = {}
    for name, each in names.items():
        try:
            read = _of_rate if is_fx else _of_snapshot
            outcomes[each.symbol] = None if entries.get(name) is None else read(each, entries[name])
        except BadInput as error:
            outcomes[each.symbol] = f"Alpaca's answer cannot be read: {error}"
    return outcomes


async def past_prices(
    api: AlpacaApi, instruments: Sequence[Instrument], until: datetime
) -> dict[str, Outcome]:
    """One request each, since Alpaca's `limit` counts the bars of all symbols together."""

    async def past_price(instrument: Instrument) -> Outcome:
        try:
            return await _past_price(api, instrument, until)
        except BadInput as error:
            return str(error)

    outcomes = await asyncio.gather(*map(past_price, instruments))
    return dict(zip((each.symbol for each in instruments), outcomes, strict=True))


async def _past_price(api: AlpacaApi, instrument: Instrument, until: datetime) -> Quote | None:
    if instrument.asset_class == "fx":
        query = {
            "currency_pairs": _pair(instrument),
            "timeframe": "1Min",
            "start": iso(until - timedelta(days=7)),
            "end": iso(until),
            "sort": "desc",
            "limit": "2",
        }
        page = await api.get("/v1beta1/forex/rates", query, _Rates, for_price=True)
        rates = page.rates.get(_pair(instrument), [])
        last = max(((rate.t, rate.mp) for rate in rates if rate.t + MINUTE <= until), default=None)
    else:
        bar = await last_minute(api, instrument, until)
        last = (bar.time, bar.close) if bar else None
    if last is None:
        return None
    time, price = last
    return Quote(
        symbol=instrument.symbol, price=price, time=time + MINUTE, source=SOURCE, daily=True
    )


def _pair(instrument: Instrument) -> str:
    return instrument.symbol.replace("/", "")


def _of_rate(instrument: Instrument, entry: object) -> Quote:
    rate = _Rate.read(entry)
    return Quote(
        symbol=instrument.symbol,
        price=rate.mp,
        time=rate.t,
        bid=rate.bp,
        ask=rate.ap,
        source=SOURCE,
    )


def _of_snapshot(instrument: Instrument, entry: object) -> Quote | None:
    snapshot = _Snapshot.read(entry)
    trade, book = snapshot.latestTrade, snapshot.latestQuote
    bid, ask = (book.bp, book.ap) if book and 0 < book.bp <= book.ap else (None, None)
    is_tight = bid and ask and ask - bid <= bid * _WIDEST_SPREAD
    if book and is_tight and (trade is None or book.t > trade.t + _TRADE_PREFERRED):
        price, time = (book.bp + book.ap) / 2, book.t
    elif trade:
        price, time = trade.p, trade.t
    else:
        return None
    return Quote(symbol=instrument.symbol, price=price, time=time, bid=bid, ask=ask, source=SOURCE)
