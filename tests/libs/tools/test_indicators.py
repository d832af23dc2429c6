from decimal import Decimal

import numpy as np
import pytest
import talib

from ordergate_market.bars import Bar
from ordergate_tools.analytics import indicators
from tests.support.markets import walk

TA_LIB = {
    "sma": lambda high, low, close: [talib.SMA(close, 20)],
    "ema": lambda high, low, close: [talib.EMA(close, 20)],
    "rsi": lambda high, low, close: [talib.RSI(close, 14)],
    "macd": lambda high, low, close: talib.MACD(close),
    "bollinger": lambda high, low, close: talib.BBANDS(close, 20, 2, 2),
    "atr": lambda high, low, close: [talib.ATR(high, low, close, 14)],
}


@pytest.mark.parametrize("name", indicators.INDICATORS)
@pytest.mark.parametrize("closes", [walk(80, seed=3), [5.0] * 40, range(1, 41)])
def test_an_indicator_agrees_with_ta_lib_from_its_first_value(name, closes):
    close = np.array(closes, dtype=float)
    high, low = close * 1.01, close * 0.98
    rows = zip(close, high, low, close, strict=True)
    bars = [Bar(None, *map(Decimal, prices), Decimal(0)) for prices in rows]
    expected = TA_LIB[name](high, low, close)

    for count in range(indicators.bars_needed(name), len(bars) + 1):
        ours = list(indicators.latest(bars[:count], name).values())
        assert ours == pytest.approx([line[count - 1] for line in expected], abs=1e-9), count
