from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ordergate_domain.instruments.instrument import Instruments
from ordergate_tools.analytics.prediction import (
    Prediction,
    probabilities_up,
    track_record,
    walk_forward,
)
from tests.support.markets import call, refusal, scope_on, walk, write_bars


async def signals(folder, closes, **more):
    write_bars(folder, "BTC-USD", closes)
    return await call(scope_on(folder, **more), "get_ml_signals", symbol="btc-usd")


async def test_the_model_learns_a_pattern_that_is_there(tmp_path):
    result = await signals(tmp_path, [100, 102] * 110)

    assert (result["prediction"], result["features"]["return_1d_pct"]) == ("down", 2)
    assert result["confidence"] > 0.8
    record = result["out_of_sample"]
    assert record["accuracy_pct"] == 100
    assert 49 < record["always_up_accuracy_pct"] < 51
    assert record["verdict"] == "better than always-up"


async def test_on_noise_it_reports_the_calls_that_it_gave_and_claims_nothing(tmp_path):
    closes = walk(900, seed=1)
    result = await signals(tmp_path, closes)
    bars = await scope_on(tmp_path).market.daily_bars(Instruments().find("BTC/USD"), 900)
    calls = walk_forward(bars)[-251:-1]
    earlier = await signals(tmp_path, closes, now="2022-03-10T12:00:00Z")

    rose = [after > before for before, after in zip(closes[-251:-1], closes[-250:], strict=True)]
    right = [each.up == up for each, up in zip(calls, rose, strict=True)]
    assert result["out_of_sample"] == {
        "from": "2021-10-06",
        "to": "2022-06-12",
        "sessions": 250,
        "accuracy_pct": round(sum(right) / 2.5, 2),
        "always_up_accuracy_pct": round(sum(rose) / 2.5, 2),
        "verdict": "no different from always-up, within chance",
    }
    (then,) = [each.probability_up for each in calls if each.day == date(2022, 3, 9)]
    assert earlier["confidence"] == round(max(then, 1 - then), 3)


async def test_changing_or_deleting_later_bars_changes_no_earlier_call(tmp_path):
    write_bars(tmp_path, "BTC-USD", walk(260, seed=2))
    bars = await scope_on(tmp_path).market.daily_bars(Instruments().find("BTC/USD"), 260)

    def calls(bars, last):
        return [(c.features, c.probability_up) for c in walk_forward(bars) if c.day <= last]

    # The model is fitted on the first of the month, so that is where a leak would show.
    for last in (date(2022, 4, 30), date(2022, 5, 1), date(2022, 5, 17)):
        past = [bar for bar in bars if bar.time.date() <= last]
        for factor in (3, -3):
            later = [
                replace(bar, close=bar.close * (10 + factor) / 10) for bar in bars[len(past) :]
            ]
            assert calls(past + later, last) == calls(past, last) != []


@pytest.mark.parametrize("noise", [0, 1, 100])
@pytest.mark.parametrize("sessions", [100, 500])
def test_the_regression_agrees_with_scikit_learn(noise, sessions):
    random = np.random.default_rng(1)
    # Heavy tails, unlike scales, a repeated feature and a constant one.
    rows = random.standard_t(2, (sessions + 20, 3)) * [1, 30, 0.01]
    rows = np.column_stack([rows, rows[:, 0], np.full(len(rows), 0.1)])
    known, asked = rows[:sessions], rows[sessions:]
    rose = known[:, 0] + noise * random.normal(size=sessions) > 0.3
    theirs = LogisticRegression(C=0.1, solver="liblinear", tol=1e-10)
    expected = make_pipeline(StandardScaler(), theirs).fit(known, rose).predict_proba(asked)[:, 1]

    ours = probabilities_up(known.tolist(), rose.tolist(), asked.tolist())

    assert ours == pytest.approx(expected, abs=1e-6)


def test_a_poor_record_is_called_poor():
    wrong = [Prediction(date(2022, 1, 1), {}, 0.4, rose) for rose in [True] * 30 + [False] * 10]

    record = track_record(wrong)

    assert (record.accuracy, record.always_up) == (0.25, 0.75)
    assert record.verdict == "worse than always-up"


async def test_flat_old_or_short_history_is_said_to_be_so(tmp_path):
    flat = await signals(tmp_path, [100] * 200, now="2022-07-13T12:00:00Z")
    write_bars(tmp_path, "AAPL", walk(60, seed=1))

    assert flat["prediction"] == "down"
    assert flat["notes"] == ["The bars end on 2022-06-13, 30 days ago."]
    cause = await refusal(scope_on(tmp_path), "get_ml_signals", symbol="AAPL")
    assert cause == "the model needs 200 daily bars, and there are 60"
