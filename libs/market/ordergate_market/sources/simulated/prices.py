"""A made-up price for an instrument at a time."""

import hashlib
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from math import log, sqrt
from statistics import NormalDist

from ordergate_contracts.currencies import major_unit
from ordergate_contracts.symbols import exchange_of, future_root
from ordergate_domain.instruments.instrument import Instrument
from ordergate_market.sources.simulated.symbols import (
    DOLLAR_RATES,
    FUTURES,
    MICRO_FUTURES,
    SHARES,
    Anchor,
)

# (period in seconds, weight). The weights sum to one, so no price leaves its band.
_WAVES = ((2_000_000, 0.25), (400_000, 0.3), (70_000, 0.35), (7_000, 0.08), (300, 0.02))
_OPTION_VOLUME = 25_000
_VOLATILITY_PER_BAND = 7.5  # a share that strays 4% has options at 30% a year
_YEAR_SECONDS = 365 * 86400


def is_simulated(instrument: Instrument) -> bool:
    base, slash, currency = instrument.symbol.partition("/")
    if slash:
        return base != currency and {base, currency} <= {"USD", *DOLLAR_RATES}
    return _anchor(instrument) is not None


def volume_on(instrument: Instrument, day_number: int) -> float:
    base, slash, _ = instrument.symbol.partition("/")
    anchor = DOLLAR_RATES.get(base) if slash else (found := _anchor(instrument)) and found[1]
    usual = _OPTION_VOLUME if instrument.right else anchor.volume if anchor else 0
    return usual * (1 + 0.35 * _random(f"{base} volume", day_number))


def price_at(instrument: Instrument, time: datetime) -> Decimal:
    """An expired contract keeps its last price."""
    base, _, currency = instrument.symbol.partition("/")
    seconds, seconds_left = time.timestamp(), 0.0
    if instrument.expiry:
        end = instrument.hours.close_of(instrument.expiry).timestamp()
        seconds, seconds_left = min(seconds, end), max(end - seconds, 0)
    if found := _anchor(instrument):
        name, anchor = found
        price = _around(anchor, name, seconds)
        if instrument.strike:
            spread = anchor.band * _VOLATILITY_PER_BAND * sqrt(seconds_left / _YEAR_SECONDS)
            call = _call(price, strike := float(instrument.strike), spread)
            price = max(call if instrument.right == "call" else call - price + strike, 0.01)
            price = round(price, 2)
    else:
        price = _dollars(base, seconds) / _dollars(currency, seconds)
    exact = Decimal(f"{price:.9g}")
    # A tick can be coarser than the price itself, as for JPY/BTC.
    return instrument.to_tick(exact) or exact


@lru_cache(maxsize=4096)
def _anchor(instrument: Instrument) -> tuple[str, Anchor] | None:
    """What it follows, by name, in the unit of its own prices. A pair follows two rates."""
    followed = instrument.symbol
    if instrument.underlying and future_root(followed) not in (*FUTURES, *MICRO_FUTURES):
        followed = instrument.underlying
    if root := future_root(followed):
        root = MICRO_FUTURES.get(root, root)
        return (f"{root}=F", FUTURES[root]) if root in FUTURES else None
    exchange = exchange_of(followed) if instrument.unidentified else None
    currency, unit = major_unit(exchange.currency if exchange else instrument.currency)
    if not (share := SHARES.get(followed)) or currency not in ("USD", *DOLLAR_RATES):
        return None
    unit_usd = float(unit) * (DOLLAR_RATES[currency].price if currency != "USD" else 1)
    return followed, share._replace(price=share.price / unit_usd)


def _call(spot: float, strike: float, spread: float) -> float:
    """Black and Scholes, with no interest. `spread` is the volatility until expiry."""
    if not spread:
        return max(spot - strike, 0)
    upper = log(spot / strike) / spread + spread / 2
    return spot * NormalDist().cdf(upper) - strike * NormalDist().cdf(upper - spread)


def _dollars(currency: str, seconds: float) -> float:
    return 1.0 if currency == "USD" else _around(DOLLAR_RATES[currency], currency, seconds)


def _around(anchor: Anchor, name: str, seconds: float) -> float:
    """A price within the anchor's band. The members of a group share part of their movement."""
    swing = 0.55 * _wave(anchor.group, seconds) + 0.45 * _wave(name, seconds)
    return anchor.price * (1 + anchor.band * swing)


def _wave(seed: str, seconds: float) -> float:
    """Continuous noise between -1 and 1."""
    total = 0.0
    for period, weight in _WAVES:
        step, part = divmod(seconds / period, 1)
        before, after = (_random(f"{seed} {period}", int(step) + n) for n in (0, 1))
        total += weight * (before + (after - before) * part)
    return total


@lru_cache(maxsize=4096)
def _random(seed: str, index: int) -> float:
    digest = hashlib.blake2b(f"{seed} {index}".encode(), digest_size=4).digest()
    return int.from_bytes(digest) / 2**31 - 1
