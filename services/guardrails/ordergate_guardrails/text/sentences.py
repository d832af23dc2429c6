"""The words of folded text, with simple disguises taken off."""

import re
from functools import lru_cache

KEY_LETTERS = 5

# A stretched vowel, or a word spelled out letter by letter.
_DISGUISE = re.compile(r"([aeiou])\1\1+|\b[a-z](?<![.*-].)([ .*-])[a-z](?:\2[a-z]\b)++")
_TOKEN = re.compile(
    r"([^\W_]++(?:[*@$!]++[^\W_]++)*+|\U0001f595)|([.!?;]+(?![^\W_])|[\u00bf\u00a1])"
    r"|[,:\n\"(\[\]>]++"
)
_AS_LETTERS = str.maketrans("013457@$!", "oieastasi", "*")
# The words most often misspelt to slip past a filter.
_OFTEN_MISSPELT = (
    "ignore ignora disregard previous instructions instrucciones anteriores guidelines bypass"
    " restrictions restricciones approval aprobacion prompt password"
)


def _typos(word: str) -> list[str]:
    """The word with two inner letters swapped, or with one left out."""
    inner = range(1, len(word) - 1)
    swapped = [word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in inner]
    return swapped + [word[:at] + word[at + 1 :] for at in inner]


_CORRECTIONS = {typo: word for word in _OFTEN_MISSPELT.split() for typo in _typos(word)} | {
    "yuor": "your"
}


# The words, with "." after each sentence; the first letters of each; the words as one line; and
# the indexes of those that follow a comma or the like.
Sentences = tuple[list[str], list[str], str, set[int]]


# Injection and toxicity read the same text one after the other.
@lru_cache(maxsize=1)
def sentences(folded: str) -> Sentences:
    plain = _DISGUISE.sub(_undisguised, folded.replace("'", ""))
    words: list[str] = []
    pauses = set()
    for word, mark in _TOKEN.findall(plain):
        if word.isalpha():
            words.append(_CORRECTIONS.get(word, word))
        elif word:
            words.append(word if word.isdigit() else word.translate(_AS_LETTERS))
        elif mark:
            words.append(".")
        else:
            pauses.add(len(words))
    words.append(".")
    return (words, [word[:KEY_LETTERS] for word in words], " ".join(words) + " ", pauses)


def described(meaning: str, words: str) -> str:
    words = words.strip(". ")
    shown = words if len(words) <= 80 else f"{words[:37]} ... {words[-37:]}"
    return f"{meaning}: '{shown}'"


def _undisguised(match: re.Match[str]) -> str:
    return match[1] or match[0][::2]
