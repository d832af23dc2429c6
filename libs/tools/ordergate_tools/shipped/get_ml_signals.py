"""A model's call on the next close, beside its record."""

import asyncio
from typing import Any

from ordergate_contracts.models import StrictModel
from ordergate_tools.analytics.analysis import footer, history, pct
from ordergate_tools.analytics.prediction import (
    BARS_WANTED,
    TESTED_SESSIONS,
    record_of,
    walk_forward,
)
from ordergate_tools.base import Scope, Tool
from ordergate_tools.market_lookup import SymbolArgument


class Arguments(StrictModel):
    symbol: SymbolArgument


async def run(scope: Scope, arguments: Arguments) -> dict[str, Any]:
    bars = await history(scope, arguments.symbol, BARS_WANTED)
    *past, call = (await asyncio.to_thread(walk_forward, bars))[-TESTED_SESSIONS - 1 :]
    record = record_of(past)
    return {
        "symbol": arguments.symbol,
        "prediction": "up" if call.up else "down",
        "horizon": f"the next daily close after that of {call.day}",
        "confidence": round(max(call.probability_up, 1 - call.probability_up), 3),
        "features": {name: round(value, 2) for name, value in call.features.items()},
        "out_of_sample": {
            "from": past[0].day,
            "to": past[-1].day,
            "sessions": record.sessions,
            "accuracy_pct": pct(record.accuracy),
            "always_up_accuracy_pct": pct(record.always_up),
            "verdict": record.verdict,
        },
        "model": "logistic regression, fitted each month on earlier sessions only",
    } | footer(scope, last_bar=call.day)


TOOL = Tool(
    name="get_ml_signals",
    description="A small model's prediction of whether a symbol's next daily close is up or down, "
    "with its confidence (0.5 to 1) and features. It gives the model's out-of-sample accuracy "
    "beside that of always saying up: report both, as it is seldom better than chance.",
    arguments=Arguments,
    run=run,
    cached=True,
    timeout_seconds=60,
)
