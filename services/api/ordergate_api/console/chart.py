"""Where the marks of a price chart go. The template draws them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from ordergate_contracts.messages.actions import Action
from ordergate_market.bars import Bar

SESSIONS = 60
_MARGIN = 10  # of a height of 100
_LABEL_HEIGHT = 17


@dataclass(frozen=True)
class Level:
    name: str
    price: Decimal
    y: float
    label_y: float


@dataclass(frozen=True)
class Chart:
    points: str  # in a box of 100 by 100
    levels: list[Level]
    since: datetime
    change_pct: float


def chart(order: Action, bars: Sequence[Bar]) -> Chart | None:
    if not (order.reference_price and bars):
        return None
    closes = [bar.close for bar in bars] + [order.reference_price]
    marked = {"Entry": order.limit_price or order.reference_price}
    marked |= {"Stop": order.stop_loss} if order.stop_loss else {}
    low, high = min(*closes, *marked.values()), max(*closes, *marked.values())

    def height(price: Decimal) -> float:
        share = float((high - price) / (high - low)) if high > low else 0.5
        return round(_MARGIN + share * (100 - 2 * _MARGIN), 1)

    levels: list[Level] = []
    for name, price in sorted(marked.items(), key=lambda item: -item[1]):
        # Labels that would overlap are moved apart; the lines stay where they are.
        lowest = 100 - _MARGIN - _LABEL_HEIGHT * (len(marked) - len(levels) - 1)
        highest = levels[-1].label_y + _LABEL_HEIGHT if levels else 0
        levels.append(Level(name, price, height(price), max(min(height(price), lowest), highest)))
    points = (f"{100 * n / len(bars):.1f},{height(close)}" for n, close in enumerate(closes))
    return Chart(" ".join(points), levels, bars[0].time, float(100 * (closes[-1] / closes[0] - 1)))
