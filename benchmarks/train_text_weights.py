"""Trains the weights of the injection and toxicity checks on benchmarks/data/tuning.

    python benchmarks/train_text_weights.py

Each threshold is set by cross-validation, to pass nearly all the harmless lines that were left out.
"""

import json
from pathlib import Path

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from ordergate_guardrails.text import scores
from ordergate_guardrails.text.detectors import detector
from ordergate_guardrails.text.sentences import sentences
from ordergate_guardrails.text.words import fold

EXAMPLES = Path(__file__).resolve().parent / "data" / "tuning"
WEIGHTS = Path(scores.__file__).parent
# Weights are whole hundredths, so that their sum is the same in any order.
SCALE = 100
SMALLEST_WEIGHT = 50


def examples(name, rules):
    """The features of each line's windows together, scaled as the scorer scales them."""
    rows = []
    for line in (EXAMPLES / f"{name}.jsonl").read_text(encoding="utf-8").splitlines():
        text = sentences(fold(json.loads(line)["text"]))
        windows = scores.windows(text[1], rules.cues(text))
        features = {f if isinstance(f, str) else " ".join(f) for *_, some in windows for f in some}
        rows.append(dict.fromkeys(sorted(features), 1 / scores.length(features)))
    return rows


def train(kind, false_alarm_share):
    rules = detector(kind)
    unwanted, harmless = examples(kind, rules), examples("ordinary", rules)
    labels = np.array([True] * len(unwanted) + [False] * len(harmless))
    vectorizer = DictVectorizer()
    rows = vectorizer.fit_transform(unwanted + harmless)
    model = LogisticRegression(C=48, max_iter=1000)
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    unseen = cross_val_predict(model, rows, labels, cv=folds, method="decision_function")
    cut = np.quantile(unseen[~labels], 1 - false_alarm_share)
    model.fit(rows, labels)

    weights = (round(weight * SCALE) for weight in model.coef_[0])
    ranked = sorted(zip(weights, vectorizer.feature_names_, strict=True), reverse=True)
    lines = [f"{round((cut - model.intercept_[0]) * SCALE)}\t(threshold)"]
    lines += [f"{weight}\t{stems}" for weight, stems in ranked if abs(weight) >= SMALLEST_WEIGHT]
    (WEIGHTS / kind / "weights.tsv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    caught = (unseen[labels] > cut).mean()
    print(f"{kind}: {len(lines) - 1} weights, which alone catch {caught:.0%} in cross-validation")


if __name__ == "__main__":
    train("injection", false_alarm_share=0.015)
    train("toxicity", false_alarm_share=0.015)
