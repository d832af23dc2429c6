"""A linear model over word stems, pairs of them and cues, for wordings that no rule lists."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from math import sqrt

from ordergate_guardrails.text.sentences import described
from ordergate_guardrails.text.word_lists import read_text

# Fewer words are a label or a name, and too little to judge by.
FEWEST_WORDS = 4
_WINDOW_WORDS = 32
_FEWEST_FEATURES = 12

# A stem, a pair of stems, or a cue as ("#", its name).
Feature = str | tuple[str, str]
# The index of a cue's first word, and its name.
Cue = tuple[int, str]


class Scorer:
    """Adds up the weights in a file that `benchmarks/train_text_weights.py` writes."""

    def __init__(self, meaning: str, file_name: str) -> None:
        self._meaning = meaning
        self._file_name = file_name

    def find(self, words: list[str], stems: list[str], cues: Sequence[Cue]) -> str | None:
        """The meaning, and the words of the first window that passes the threshold."""
        threshold, weights = self._model
        for start, end, features in windows(stems, cues):
            if sum(filter(None, map(weights.get, features))) > threshold * length(features):
                return described(self._meaning, " ".join(words[start:end]))
        return None

    @cached_property
    def _model(self) -> tuple[int, dict[Feature, int]]:
        text = read_text(self._file_name)
        (threshold, _), *rows = (line.split("\t") for line in text.splitlines())
        weights: dict[Feature, int] = {}
        for weight, feature in rows:
            first, _, second = feature.partition(" ")
            weights[(first, second) if second else first] = int(weight)
        return int(threshold), weights


def windows(stems: list[str], cues: Sequence[Cue]) -> Iterator[tuple[int, int, set[Feature]]]:
    """Short runs of sentences, each scored alone so that a long text adds up to nothing."""
    start = taken = 0
    while start < len(stems):
        end = min(start + _WINDOW_WORDS, len(stems))
        if end < len(stems) and "." in (tail := stems[end - 1 : end - _WINDOW_WORDS // 2 : -1]):
            end -= tail.index(".")
        run = stems[start:end]
        features: set[Feature] = {*run, *pairwise([".", *run])}
        features.difference_update((".", (".", ".")))
        while taken < len(cues) and cues[taken][0] < end:
            features.add(("#", cues[taken][1]))
            taken += 1
        yield start, end, features
        start = end


def length(features: set[Feature]) -> float:
    """What a window's sum is divided by, so that more words need more evidence."""
    return sqrt(max(len(features), _FEWEST_FEATURES))
