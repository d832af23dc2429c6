"""The topic of a text: trading, or one that a policy forbids."""

import re
from collections.abc import Iterable
from functools import cache

from ordergate_guardrails.text.word_lists import choices, read_text, read_yaml
from ordergate_guardrails.text.words import Phrases, fold

TRADING_WORDS = tuple(read_text("trading_words.txt").split())


@cache
def _wordings() -> dict[str, list[str]]:
    """The ways that people write about each of the usual forbidden topics."""
    return {
        name: [phrase for wording in topic["wordings"] for phrase in choices(wording)]
        for topic in read_yaml("topics.yaml")
        for name in topic["names"]
    }


class Topics:
    """Topics to find by any wording that we know. Any other topic is a plain phrase."""

    def __init__(self, topics: Iterable[str], allow: Iterable[str] = ()) -> None:
        self._topic_of: dict[str, str] = {}
        for topic in topics:
            for wording in (topic, *_wordings().get(re.sub(r"[\W_]", "", fold(topic)), ())):
                self._topic_of.setdefault(wording, topic)
        self._wordings = Phrases(self._topic_of, allow)

    def find(self, folded: str) -> str | None:
        """The first topic found, as it was configured."""
        wording = self._wordings.find(folded)
        return None if wording is None else self._topic_of[wording]
