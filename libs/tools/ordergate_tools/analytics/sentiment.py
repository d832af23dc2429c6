"""A headline's tone and weight, from the words that market news uses."""

import re
from typing import NamedTuple

from ordergate_contracts.messages.news import Sentiment

_UP = """rise rose risen gain jump surge soar rally climb advance rebound recover recovery spurt
    zoom skyrocket spike up higher high grow grew growth increase raise lift boost hike double
    triple expand accelerate strengthen widen swell mount peak"""
_DOWN = """fall fell fallen drop slip slide slid plunge plummet tumble slump sink sank dip decline
    crash tank dive skid retreat shed down lower low cut slash trim reduce shrink shrank slow
    slowdown ease narrow halve weaken lose lost wane fade pare erase"""
_GOOD = """beat upgrade outperform outperformer overweight bullish upbeat strong stronger robust
    positive optimistic optimism win bag approve approval nod buyback breakthrough profitable
    turnaround upside attractive good better best improve improvement benefit shine cheer exceed
    surpass gainer prefer accumulate boom revive revival solid"""
_BAD = """miss downgrade underperform underweight bearish weak weaker weakness negative pessimistic
    warn warning lawsuit sue probe investigation fraud scandal scam fined penalty recall bankrupt
    bankruptcy default layoff delist halt suspend ban reject fail failure disappoint disappointing
    hurt drag weigh worst worse crisis selloff rout downside avoid loser breach hack outage resign
    struggle trouble woe poor sluggish subdued cautious delay bad"""
# More of these is bad and less is good: "losses narrow".
_BAD_WHEN_RISING = """loss cost debt inflation unemployment jobless deficit expense risk fear
    concern worry pressure tariff"""
_BAD_ALONE = "loss fear concern worry pressure"
_NEGATIONS = {"not", "no", "never", "without", "cannot", "unlikely", "deny", "denies", "denied"}
# How many words away a negation, or the thing that rises or falls, still counts.
_WINDOW = 3

_PHRASES = {
    r"\b(tops?|topped|above|ahead of) (\w+ ){0,2}(estimates?|expectations|forecasts?)": "beat",
    r"\b(below|short of|lags?) (\w+ ){0,2}(estimates?|expectations|forecasts?)": "miss",
    r"\bjob cuts?|\bcuts? ([\d,]+ )?jobs|\blays? off": "bad",
    r"\bsell-off|\bprofit[- ](booking|taking)": "bad",
    r"\btop picks?|\brecord (profit|revenue|sales|quarter)|\b(a|to|maintains?) 'buy'": "good",
    r"^buy\b|\bbuy rating": "good",
    r"^sell\b|\bsell rating": "bad",
    r"\b(up to|(sets?|setting|picks?|ties?|signs?|steps?|start)[- ]ups?|high court)\b": "",
}
# What follows these explains the news and is not the news.
_CLAUSE_BREAK = re.compile(r"\b(despite|as|on|after|amid|but|while)\b|[;,]\s")
_HIGH_IMPACT = re.compile(
    r"""\b(earnings|guidance|(quarterly|annual|q[1-4])\ (results|profit|revenue|loss|net)
    |profit\ warning|merger|merges?|acquir\w+|acquisition|takeover|buyout|bankrupt\w*|chapter\ 11
    |defaults?|fraud|indict\w+|antitrust|sec\ (charges|probe|sues)|fda|recalls?|delist\w*
    |trading\ halt\w*|halts?\ trading|(ceo|cfo)\ (resigns|quits|steps\ down|ousted|fired)
    |stock\ split|rate\ (hike|cut|decision)|(raises|hikes|cuts)\ (interest\ )?rates|fomc|cpi
    |payrolls|sanctions?|data\ breach|hacked|crash\w*|plunge\w*|plummet\w*|soar\w*)\b""",
    re.VERBOSE,
)


class Reading(NamedTuple):
    sentiment: Sentiment
    high_impact: bool


def _forms(words: str) -> frozenset[str]:
    """Each word with its regular endings. The forms that are not English match nothing."""
    forms = set()
    for word in words.split():
        stems = (word, word.removesuffix("e"), word + word[-1], word.removesuffix("y") + "i")
        forms |= {word, f"{word}s", *(s + end for s in stems for end in ("es", "ed", "ing"))}
    return frozenset(forms)


_MOVES = dict.fromkeys(_forms(_UP), 1) | dict.fromkeys(_forms(_DOWN), -1)
_TONES = dict.fromkeys(_forms(_GOOD), 1) | dict.fromkeys(_forms(f"{_BAD} {_BAD_ALONE}"), -1)
_BAD_WHEN_RISING_FORMS = _forms(_BAD_WHEN_RISING)


def read_headline(headline: str) -> Reading:
    """For English. The first clause counts double, and a question has no tone."""
    text = headline.lower().replace("\u2019", "'").replace("n't", " not").strip()
    high_impact = bool(_HIGH_IMPACT.search(text))
    if text.endswith("?"):
        return Reading("neutral", high_impact)
    for phrase, word in _PHRASES.items():
        text = re.sub(phrase, word, text)
    first, *others = _CLAUSE_BREAK.split(text)[::2]
    score = 2 * _tone(first) + sum(map(_tone, others))
    return Reading("positive" if score > 0 else "negative" if score < 0 else "neutral", high_impact)


def _tone(clause: str) -> int:
    words = re.findall(r"[a-z]+", clause)
    moves = [index for index, word in enumerate(words) if word in _MOVES]
    tones = {index: _MOVES.get(word) or _TONES.get(word, 0) for index, word in enumerate(words)}
    for index, word in enumerate(words):
        near = [move for move in moves if abs(move - index) <= _WINDOW]
        if word in _BAD_WHEN_RISING_FORMS and near:
            move = min(near, key=lambda move: abs(move - index))
            tones[index], tones[move] = 0, -_MOVES[words[move]]
    signs = [
        -tone if _NEGATIONS.intersection(words[max(index - _WINDOW, 0) : index]) else tone
        for index, tone in tones.items()
        if tone
    ]
    # A tie goes to the first word: "slips from record high".
    total = sum(signs) or (signs[0] if signs else 0)
    return (total > 0) - (total < 0)
