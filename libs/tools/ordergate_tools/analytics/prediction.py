"""Whether the next close will be higher, from a logistic regression trained walk-forward.

The model is fitted again at the first bar of each month, on the sessions before it. As that follows
the calendar, a past day's prediction is the very one that was given on that day.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from ordergate_contracts.errors import BadInput
from ordergate_market.bars import Bar
from ordergate_tools.analytics.risk_measures import returns

TRAINING_SESSIONS = 500
TESTED_SESSIONS = 250
MIN_BARS = 200
_LOOKBACK = 20
_MIN_TRAINING_SESSIONS = 100
_LONGEST_MONTH = 31
_PENALTY = 10  # on the squared weights, where scikit-learn would say C=0.1
_NEWTON_STEPS = 12  # it converges in about five
BARS_WANTED = _LOOKBACK + TRAINING_SESSIONS + _LONGEST_MONTH + TESTED_SESSIONS + 1


@dataclass(frozen=True)
class Prediction:
    """What the model said at one day's close about the next."""

    day: date
    features: dict[str, float]
    probability_up: float
    rose: bool | None  # None until the next session has closed

    @property
    def up(self) -> bool:
        return self.probability_up >= 0.5


@dataclass(frozen=True)
class TrackRecord:
    sessions: int
    accuracy: float
    always_up: float
    # Of the difference between the two, taken day by day.
    standard_error: float

    @property
    def verdict(self) -> str:
        edge = self.accuracy - self.always_up
        if abs(edge) <= 2 * self.standard_error:
            return "no different from always-up, within chance"
        return "better than always-up" if edge > 0 else "worse than always-up"


def walk_forward(bars: Sequence[Bar]) -> list[Prediction]:
    """One for each day with enough history before it, oldest first. Slow: use a thread."""
    if len(bars) < MIN_BARS:
        raise BadInput(f"the model needs {MIN_BARS} daily bars, and there are {len(bars)}")
    closes = [float(bar.close) for bar in bars]
    days = range(_LOOKBACK, len(bars))
    features = {day: _features(closes[day - _LOOKBACK : day + 1]) for day in days}
    rose = {day: closes[day + 1] > closes[day] for day in days[:-1]}
    predictions = []
    for _, group in groupby(days, key=lambda day: (bars[day].time.year, bars[day].time.month)):
        month = list(group)
        # The last of these has its outcome at the close of the month's first day.
        known = range(max(month[0] - TRAINING_SESSIONS, _LOOKBACK), month[0])
        if len(known) < _MIN_TRAINING_SESSIONS:
            continue
        probabilities = probabilities_up(
            [list(features[day].values()) for day in known],
            [rose[day] for day in known],
            [list(features[day].values()) for day in month],
        )
        predictions += [
            Prediction(bars[day].time.date(), features[day], probability, rose.get(day))
            for day, probability in zip(month, probabilities, strict=True)
        ]
    return predictions


def track_record(predictions: Sequence[Prediction]) -> TrackRecord:
    """How the predictions whose outcome is known did, beside saying "up" every day."""
    scored = [
        (prediction.up == prediction.rose, prediction.rose)
        for prediction in predictions
        if prediction.rose is not None
    ]
    edges = [right - rose for right, rose in scored]
    return TrackRecord(
        sessions=len(scored),
        accuracy=statistics.fmean(right for right, _ in scored),
        always_up=statistics.fmean(rose for _, rose in scored),
        standard_error=statistics.stdev(edges) / math.sqrt(len(edges)),
    )


def _features(closes: Sequence[float]) -> dict[str, float]:
    last, moves = closes[-1], returns(closes)
    return {
        "return_1d_pct": 100 * moves[-1],
        "return_5d_pct": 100 * (last / closes[-6] - 1),
        "return_20d_pct": 100 * (last / closes[0] - 1),
        "above_20d_average_pct": 100 * (last / statistics.fmean(closes[1:]) - 1),
        "volatility_20d_pct": 100 * math.sqrt(statistics.fmean(move**2 for move in moves)),
    }


def probabilities_up(
    known: list[list[float]], rose: list[bool], asked: list[list[float]]
) -> list[float]:
    """Fits a ridge logistic regression to the standardised rows `known`, by Newton's method."""
    if len(set(rose)) == 1:
        # Nothing can be fitted to one outcome, so this is Laplace's rule of succession.
        return [(sum(rose) + 1) / (len(rose) + 2)] * len(asked)

    import numpy as np

    mean, spread = np.mean(known, axis=0), np.std(known, axis=0)
    spread[spread < 1e-12] = 1  # a feature that never varies
    inputs, queries = (
        np.column_stack([(rows - mean) / spread, np.ones(len(rows))]) for rows in (known, asked)
    )
    weights = np.zeros(inputs.shape[1])
    for _ in range(_NEWTON_STEPS):
        fitted = (1 + np.tanh(inputs @ weights / 2)) / 2  # the logistic function, without overflow
        gradient = inputs.T @ (fitted - rose) + _PENALTY * weights
        hessian = (inputs.T * fitted * (1 - fitted)) @ inputs + _PENALTY * np.eye(len(weights))
        weights -= np.linalg.solve(hessian, gradient)
    # Rounded, as the last bits can depend on how many rows are asked about at once.
    return [round((1 + math.tanh(score / 2)) / 2, 9) for score in queries @ weights]
