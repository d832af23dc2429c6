"""What brokers call each kind of transaction."""

import re
from functools import lru_cache
from typing import Literal

Kind = Literal[
    "buy",
    "sell",
    "trade",  # its quantity's sign is its side
    "dividend",
    "interest",
    "fee",
    "deposit",
    "withdrawal",
    "transfer",  # of cash or shares, whose sign says which way
    "split",
    "reorganisation",  # shares that come or go in a merger, a spin-off or the like
    "assignment",
    "exercise",
    "expiry",
    "sweep",  # between cash and a fund that counts as cash
]

# Each is matched at the start, as some brokers go on with the company's name. The first fit wins.
_WORDS: dict[Kind, str] = {
    "sweep": "(cash |bank )?sweep|purchase into core|redemption from core",
    "fee": r"(foreign|federal|state|nra|non resident|dividend|withholding|sales|stamp) tax"
    r"|(\w+ ){0,2}(withholding|fees?|commissions?)( charged| adjustments?| reversal| paid)?$"
    r"|fee charged|commission adj|tax(es)?$|[ad]fee|dtax|gold$",
    "interest": r"((bank|credit|margin|debit|bond|broker|muni exempt|lending) )?int(erest)?\b|mint",
    "dividend": r"((cash|ordinary|qualified|qual|non|special|reinvest|pr yr) )*div(idends?)?\b|cdiv"
    r"|(long|short) term cap|cap(ital)? gains?|payment in lieu|return of capital|cash in lieu"
    r"|in lieu of",
    "buy": r"(you |market |limit |stop |stop limit |cancel )?(buy|bought|purchased?)\b|bot$|b$"
    r"|bt[oc]$|reinvest(ment| shares)\b|cover$|kauf|achat|compra",
    "sell": r"(you |market |limit |stop |stop limit |cancel |short )?(sell|sold|sale)\b|sld$|s$"
    r"|st[oc]$|verkauf|vente|venta",
    "trade": "trades?$|exchtrade|booktrade",
    "split": r"((stock|forward|reverse) )?split|r s\b|sp[lr]$",
    "reorganisation": r"(stock |cash )?merger|spin ?off|(name|symbol) change|conversion"
    r"|stock (div|distribution)|corporate actions?$|soff$",
    "assignment": r"(options? )?assign|oasgn",
    "exercise": r"(options? |exchange or )?exercise|oexcs",
    "expiry": r"(options? )?expir|oexp",
    "transfer": r"deposits? (and )?withdrawals?|journal|ach$|wire funds$|acat"
    r"|(moneylink |internal |security |wire |electronic funds? |bank )?transfer",
    "deposit": r"(direct |moneylink |cash |ach |wire )?deposit|(wire |wire funds |funds |check )"
    r"received|cash top up|(cash )?contribution|einzahlung",
    "withdrawal": r"(cash |ach |wire )?withdraw|direct debit|wire sent|check paid|auszahlung",
}
_PATTERNS = {kind: re.compile(words) for kind, words in _WORDS.items()}
_CANCEL = re.compile(r"\bcancel\b|\bca$")
_OTHER_SIDE: dict[Kind, Kind] = {"buy": "sell", "sell": "buy"}


@lru_cache(maxsize=4096)
def kind_of(action: str) -> Kind | None:
    words = " ".join(re.findall(r"[^\W_]+", action[:200].lower()))
    kind = next((kind for kind, pattern in _PATTERNS.items() if pattern.match(words)), None)
    # A trade that the broker took back is booked as the opposite trade.
    return _OTHER_SIDE[kind] if kind in _OTHER_SIDE and _CANCEL.search(words) else kind
