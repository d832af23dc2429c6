"""A price, as a feed sends it and as a market source gives it."""

from ordergate_contracts.models import Model
from ordergate_contracts.symbols import Symbol
from ordergate_contracts.values import NotNegative, Number, Positive, Time


class MarketQuote(Model):
    """A message on `market.quotes`."""

    symbol: Symbol
    price: Positive
    time: Time
    bid: Positive | None = None
    ask: Positive | None = None
    volume: NotNegative | None = None
    adv: NotNegative | None = None  # average daily volume


class Quote(MarketQuote):
    """The latest price that a market source knows. It may be stale."""

    source: str
    daily: bool = False  # the close of a bar, which is fresh until the next session closes
    adv: Number | None = None  # ours is a mean, with more places than a feed may send
