"""A signal for the analyzer, and a model's answer to it."""

from tests.support.stack import action

ASK = {"id": "s-1", "agent": "signal_analyzer", "input": "AAPL broke out on earnings"}


def answer(**more):
    order = action(stop_loss=126, limit_price=None, description="Entry", requires_approval=False)
    return {
        "instrument": "AAPL",
        "direction": "BUY",
        "rationale": "A breakout on volume.",
        "confidence": 0.7,
        "timeframe": "swing",
        "notes": [],
        "proposed_actions": [order | more],
    }
