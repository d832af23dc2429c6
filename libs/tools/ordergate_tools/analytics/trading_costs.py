"""An estimate of what trading costs: half the spread, and the price's move against the order."""

import math
import statistics
from collections.abc import Sequence
from decimal import Decimal

from ordergate_contracts.messages.quotes import Quote
from ordergate_contracts.symbols import AssetClass
from ordergate_tools.analytics.risk_measures import MONTH_OF_BARS, Closed, returns

# What is assumed of an asset class when the market source has no bid and ask, or no history.
USUAL_SPREAD_BPS = {"equity": 4.0, "fx": 1.0, "crypto": 10.0, "option": 200.0, "future": 1.0}
USUAL_VOLATILITY = {"equity": 0.02, "fx": 0.005, "crypto": 0.04, "option": 0.15, "future": 0.015}


def spread_bps(bid: Decimal | None, ask: Decimal | None) -> float | None:
    return float(abs(ask - bid) / ((ask + bid) / 2)) * 10_000 if bid and ask else None


def daily_volatility(bars: Sequence[Closed]) -> float | None:
    if len(bars) < MONTH_OF_BARS:
        return None
    return statistics.stdev(returns([float(bar.close) for bar in bars[-MONTH_OF_BARS:]]))


def cost_bps(
    asset_class: AssetClass,
    quote: Quote,
    bars: Sequence[Closed],
    share_of_adv: float,
    participation: float = 0,
) -> float:
    """Half the spread, plus square-root impact, which rises with the share of volume taken."""
    spread = spread_bps(quote.bid, quote.ask) or USUAL_SPREAD_BPS[asset_class]
    volatility = daily_volatility(bars) or USUAL_VOLATILITY[asset_class]
    urgency = (1 + math.sqrt(min(participation, 1))) / 2
    return spread / 2 + urgency * volatility * math.sqrt(share_of_adv) * 10_000
