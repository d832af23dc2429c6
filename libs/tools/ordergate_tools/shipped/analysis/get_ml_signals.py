"""A model's prediction of the next close, beside its track record."""

import asyncio
from typing import Any

from ordergate_contracts.models import StrictModel
from ordergate_tools.analytics.prediction import (
    BARS_WANTED,
    TESTED_SESSIONS,
    track_record,
    walk_forward,
)
from ordergate_tools.arguments import SymbolArgument
from ordergate_tools.base import Scope, tool
from ordergate_tools.market_data import history
from ordergate_tools.results import footer, pct


class Arguments(StrictModel):
    symbol: SymbolArgument


@tool(Arguments, cached=True, timeout_seconds=60)
async def get_ml_signals(scope: Scope, arguments: Arguments) -> dict[str, Any]:
    """A small model's prediction of whether a symbol's next daily close is up or down, with its
    confidence (0.5 to 1) and features. It gives the model's out-of-sample accuracy beside that of
    always saying up: report both, as it is seldom better than chance.
    """
    bars = await history(scope, arguments.symbol, BARS_WANTED)
    *past, prediction = (await asyncio.to_thread(walk_forward, bars))[-TESTED_SESSIONS - 1 :]
    record = track_record(past)
    return {
        "symbol": arguments.symbol,
        "prediction": "up" if prediction.up else "down",
        "horizon": f"the next daily close after that of {prediction.day}",
        "confidence": round(max(prediction.probability_up, 1 - prediction.probability_up), 3),
        "features": {name: round(value, 2) for name, value in prediction.features.items()},
        "out_of_sample": {
            "from": past[0].day,
            "to": past[-1].day,
            "sessions": record.sessions,
            "accuracy_pct": pct(record.accuracy),
            "always_up_accuracy_pct": pct(record.always_up),
            "verdict": record.verdict,
        },
        "model": "logistic regression, fitted each month on earlier sessions only",
    } | footer(scope, last_bar=prediction.day)
