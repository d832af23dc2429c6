"""What a rules planner can read in free text: set phrases, readings and a typed order."""

import re
from dataclasses import dataclass
from decimal import Decimal

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.terms import Side
from ordergate_contracts.values import plain
from ordergate_orchestrator.planning.context import Priced


@dataclass(frozen=True)
class Cue:
    points: int  # above zero for a rise, below for a fall
    reason: str  # in our words, as the signal's own are never repeated
    workings: str = ""  # the reason again, with its figure


BEAT = Cue(2, "results above expectations")
MISS = Cue(-2, "results below expectations")
CALL_TO_CUT = Cue(-4, "a call to cut the position")

_PHRASES = {
    r"break(s|ing)? ?out|broke (out|above)|new highs?": Cue(2, "a breakout"),
    r"break(s|ing)? ?down|broke (down|below)|new lows?": Cue(-2, "a breakdown"),
    r"beats?|raise[sd] guidance": BEAT,
    r"miss(e[sd])?|(cuts?|lower(s|ed)) guidance|profit warning": MISS,
    r"upgrade[sd]?": Cue(2, "an upgrade"),
    r"downgrade[sd]?": Cue(-2, "a downgrade"),
    r"bullish|golden cross": Cue(3, "a bullish pattern"),
    r"bearish|death cross": Cue(-3, "a bearish pattern"),
    r"rall(y|ies|ied|ying)|surg(es?|ed|ing)|uptrend": Cue(1, "a rally"),
    r"sell[- ]?off|plung(es?|ed|ing)|downtrend": Cue(-1, "a sell-off"),
    r"buy(?![- ](back|side))|go long": Cue(4, "a call to buy"),
    r"sell(?![- ](off|side))|go short|^short(?![- ](interest|squeeze|term|sellers?))": Cue(
        -4, "a call to sell"
    ),
    r"(?<!rate )(cut|trim|reduce|exit)(?! (guidance|rates?|costs?|jobs|prices?))": CALL_TO_CUT,
}
_CLAUSE = re.compile(r"[;:!?\n]|,(?!\d)|\.\s|\bbut\b")
_NEGATION = re.compile(r"\b(no|not|never|without|avoid|fail(s|ed)?|false)\b|n['\u2019]t\b")
_ORDER = re.compile(r"\b(buy|sell)\b(?![- ](?:off|side)) *(?=(\$?\.?\d[^;]{0,60})?)")
_SIZE = re.compile(
    r"(?P<sign>\$)?(?P<digits>(?:[1-9]\d{0,2}(?:,\d{3}){1,4}|\d{1,15})(?:\.\d{1,8})?)"
    r"(?: ?(?P<multiple>k|m|thousand|million))?(?P<unit> dollars| usd)?"
    r"(?=\.?$| (?!\d|%|percent|per cent))"
)
_MULTIPLES = {"k": 1000, "thousand": 1000, "m": 1_000_000, "million": 1_000_000}


@dataclass(frozen=True)
class TypedOrder:
    side: Side
    quantity: Decimal | None = None
    notional_usd: Decimal | None = None

    def quantity_of(self, priced: Priced) -> Decimal | None:
        """The size in whole lots, if one is stated. Raises BadInput if it is under one lot."""
        if self.quantity is not None:
            quantity = priced.instrument.to_lot(self.quantity)
        elif self.notional_usd is not None:
            quantity = priced.quantity_for(self.notional_usd)
        else:
            return None
        if not quantity:
            lot = plain(priced.instrument.lot)
            raise BadInput(f"the order is for less than one lot ({lot}) of {priced.symbol}")
        return quantity


def cues_in(text: str) -> list[Cue]:
    """Each known phrase once. One that follows a negation in its clause does not count."""
    stated = _affirmed(text)
    return [cue for phrase, cue in _PHRASES.items() if re.search(rf"\b(?:{phrase})\b", stated)]


def reading(name: str, text: str) -> Decimal | None:
    """The figure in `RSI 65`, `RSI(14) is 65` or `VIX spiked to 28`."""
    found = re.search(
        rf"\b{name}(?: ?\(\d+\)|-\d+)?(?: [a-z]{{1,10}}){{0,3}}[ :=]{{1,3}}(\d{{1,3}}(?:\.\d+)?)"
        r"(?![\d%]|\.\d)",
        text.lower(),
    )
    return Decimal(found[1]) if found else None


def is_urgent(text: str) -> bool:
    return bool(re.search(r"\b(urgent(ly)?|asap|immediately|quickly)\b", _affirmed(text)))


def names_a_price(text: str) -> bool:
    """Whether the text sets a limit or a stop, which no rules planner reads from words."""
    price = r"(\b(at|limit|stop|below|above|under|over)\b|@)[ a-z]{0,12}\$?\d[\d.,]*+"
    not_a_price = r"(?! ?(%|:|[ap]m\b|min|hour|day|slices))"
    return bool(re.search(rf"\b(buy|sell)\b.{{0,80}}?{price}{not_a_price}", text.lower()))


def names_a_size(text: str) -> bool:
    """Whether the text seems to say how much to trade, in any way."""
    verb = r"\b(buy|sell|short|long|cut|trim|reduce|exit)\b"
    size = r"\d|\b(all|half|third|everything|entire|whole)\b"
    return bool(re.search(rf"{verb}[^;]{{0,25}}({size})|\d shares|\bexit\b", _affirmed(text)))


def typed_order(text: str) -> TypedOrder | None:
    """The order in `buy 1,500 AAPL` or `sell $2m of SPY`, if there is exactly one."""
    found = set(_ORDER.findall(_affirmed(text)))
    if len(found) != 1:
        return None
    side, written = found.pop()
    if not written:
        return TypedOrder(side)
    if not (size := _SIZE.match(written)):
        raise BadInput("the order's size must read like 1,500 or 0.25 or $20k", ("input",))
    figure = Decimal(size["digits"].replace(",", "")) * _MULTIPLES.get(size["multiple"], 1)
    if size["sign"] or size["unit"]:
        return TypedOrder(side, notional_usd=figure)
    return TypedOrder(side, quantity=figure)


def _affirmed(text: str) -> str:
    """The text in lower case, with each clause cut at its first negation."""
    clauses = _CLAUSE.split(text.lower())
    return ";".join(_NEGATION.split(clause, maxsplit=1)[0] for clause in clauses)
