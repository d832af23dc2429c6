"""Recognisers of personal data. Every pattern is anchored or bounded, so a scan is linear.

Trading text is full of numbers, and masking one corrupts an order. So digits count as personal
only in a shape that no amount has, or beside a word that says what they are.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache

from ordergate_contracts.messages.violations import PiiEntity

Finding = tuple[int, int, PiiEntity]
_Spans = Iterator[tuple[int, int]]

LAST_LETTER = "\u052f"  # the end of Cyrillic; no finding holds a later character


def find_pii(text: str, key: str = "") -> list[Finding]:
    """Findings in order of position; they may overlap. `key` is the name the text was under."""
    if is_too_short(text):
        return []
    label = _CAMEL_HUMP.sub("_", key[-40:]) + ": " if key else ""
    lowered = (label + text).replace("\u0130", "I").lower()
    found: list[Finding] = []
    for clues, recognisers in _RECOGNISERS:
        for clue in clues:
            if not clue.search(lowered):
                break
        else:
            for entity, recognise in recognisers:
                found += [
                    (start - len(label), end - len(label), entity)
                    for start, end in recognise(lowered)
                    if start >= len(label)
                ]
    return sorted(found, key=lambda finding: (finding[0], -finding[1]))


def is_too_short(text: str) -> bool:
    """Whether the text has no room for a key, and nothing of an address or a long number."""
    return len(text) < _SHORTEST_KEY and "@" not in text and not _SEVEN_DIGITS.search(text)


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.ASCII)


_SHORTEST_KEY = 16
_CAMEL_HUMP = _pattern(r"(?<=[a-z])(?=[A-Z])")
_DIGITS = _pattern(r"\d+")
# Placed after a number's first character: it is no part of an id, a decimal or an amount.
_STARTS = r"(?:(?<![\w$€£¥].)(?<!\d[.,].)(?<!\w-.)|(?<=\\[nrt].))"
_ENDS = r"(?![\w%]|[.,:/-]\d)"
_AMOUNT_BEFORE = _pattern(
    r"(?<![a-z])(?:qty|quantity|volume|vol|amount|size|price|notional|value|total|balance|cap|pnl"
    r"|supply|shares|units|change|delta|position|buy|sell|short|cover|close|bought|sold|usd|id"
    r"|order|seq|nonce|time|timestamp|ts|cantidad|volumen|precio|comprar?|vender?)s?"
    r"(?: of| is| de)?[^a-z\d]{1,5}$"
)
_UNIT_AFTER = _pattern(r" ?(?:shares|units|contracts|tokens|coins|lots|usd|eur|wei|sats|acciones)")


def _is_amount(text: str, start: int, end: int) -> bool:
    return bool(
        _UNIT_AFTER.match(text, end) or _AMOUNT_BEFORE.search(text, max(0, start - 18), start)
    )


_LETTER = f"a-z\u00c0-{LAST_LETTER}"
_EMAIL = _pattern(
    rf"(?<![\w{_LETTER}.%+'-])[.'%+-]*+([\w{_LETTER}][\w{_LETTER}.%+'-]*+@"
    # A domain of digits alone is a price, as in 100@131.88.Then, unless it is like 163.com.
    rf"(?:\d++\.(?:com|net)\b|(?![\d.]++[a-z]++(?!\.[a-z]|[\d-]))"
    rf"(?:[\d{_LETTER}-]++\.)+[{_LETTER}]{{2,}}+))"
)


def is_email(text: str) -> bool:
    """Whether the text is one address and no more, which spares a list of them a full search."""
    match = "@" in text and _EMAIL.fullmatch(text)
    return bool(match and match.start(1) == 0)


def _emails(text: str) -> _Spans:
    return (match.span(1) for match in _EMAIL.finditer(text))


_ISSUED_KEY = _pattern(
    r"(?<![\w-])(?:sk-(?:ant|proj|svcacct|or)-[\w-]{12,}+|sk-[a-z\d]{20,}+"
    r"|[sr]k_(?:live|test)_\w{16,}+|gh[pousr]_\w{30,}+|github_pat_\w{30,}+|glpat-[\w-]{20,}+"
    r"|xox[abeprs]-[\w-]{16,}+|aiza[\w-]{35}|hf_[a-z\d]{30,}+|eyj[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+"
    r"|og_[\w-]{43}(?![\w-])"
    # One order id in a million begins as an AWS key does.
    r"|akia(?<!order_id: akia)[a-z\d]{16}(?!\w))"
)
_PRIVATE_KEY = _pattern(
    r"-----begin [a-z ]{0,12}private key-----[\w\s+/=\\]*+"
    r"(?:-----end [a-z ]{0,12}private key-----)?"
)
_NAMED_KEY = _pattern(
    r"(?:(?:api|secret|access|private)[ _-]?(?:key(?:[_-]id)?|secret|token)|client[ _-]secret"
    r"|auth[ _-]token|clave (?:de )?api|bearer)(?: is| es)?[ \"':=]{1,5}+([\w+/.~-]{16,}+={0,2})"
)


def _issued_keys(text: str) -> _Spans:
    return (match.span() for match in _ISSUED_KEY.finditer(text))


def _named_keys(text: str) -> _Spans:
    yield from (match.span() for match in _PRIVATE_KEY.finditer(text))
    for match in _NAMED_KEY.finditer(text):
        if _DIGITS.search(match[1]):
            yield match.start(1), match.start(1) + len(match[1].rstrip("."))


_IBAN_START = _pattern(r"(?<!\w)([a-z]{2})\d\d(?=(?:[ -]?[a-z\d]){11})")
_IBAN_DIGITS = {ord(char): str(int(char, 36)) for char in "abcdefghijklmnopqrstuvwxyz"}


@cache
def _iban_layouts() -> dict[str, str]:
    from stdnum import numdb

    return {entry[1].lower(): entry[3]["bban"] for entry in numdb.get("iban").prefixes}


@cache
def _iban_account(country: str) -> re.Pattern[str]:
    kinds = {"n": r"\d", "a": "[a-z]", "c": r"[a-z\d]"}
    parts = re.findall(r"(\d+)!([nac])", _iban_layouts()[country])
    account = "".join(rf"(?:[\s-]?{kinds[kind]}){{{count}}}" for count, kind in parts)
    return _pattern(account + r"(?!\w|-\w)")


def _ibans(text: str) -> _Spans:
    for head in _IBAN_START.finditer(text):
        if head[1] in _iban_layouts() and (rest := _iban_account(head[1]).match(text, head.end())):
            number = "".join(rest[0].replace("-", "").split()) + head[0]
            named = "iban" in text[max(0, head.start() - 10) : head.start()].replace("[iban]", "")
            if named or int(number.translate(_IBAN_DIGITS)) % 97 == 1:
                yield head.start(), rest.end()


_CARD = _pattern(
    rf"\d{_STARTS}(?:\d{{11,18}}+|\d{{3}}([ .-])(?:\d{{6}}\1\d{{4,5}}"
    r"|\d{4}\1\d{4}\1\d{4}))(?![\w%]|\.\d|,\d\d?\b|,\d{12}|-\w)"
)
_CARD_WORD = _pattern(
    r"(?<![a-z])(?<!\[credit_)(?:card|creditcard|cc|visa|mastercard|amex|maestro|pan|tarjeta)s?"
    r"(?![a-z])"
)
_MAJOR_CARD = _pattern(r"(?:(?:4\d|5[1-5]|2[2-7]|35|6[025])\d{14}|3[47]\d{13})(?<!00000)")
_ANOTHER_GROUP = _pattern(r" \d{4}\b(?![/.-]\d)")
_DOUBLED = str.maketrans("0123456789", "0246813579")


def _cards(text: str) -> _Spans:
    for match in _CARD.finditer(text):
        start, end = match.span()
        digits = match[0].replace(match[1], "") if match[1] else match[0]
        if _is_epoch(digits) or not _passes_luhn(digits) or _is_amount(text, start, end):
            continue
        if _CARD_WORD.search(text, max(0, start - 40), start) or (
            _MAJOR_CARD.fullmatch(digits) and not (match[1] == " " and _is_list(text, start, end))
        ):
            yield start, end


def _passes_luhn(digits: str) -> bool:
    # stdnum's loops over the digits, which is too slow for a column of long numbers.
    summed = (digits[::-2] + digits[-2::-2].translate(_DOUBLED)).encode()
    return (sum(summed) - len(summed) * ord("0")) % 10 == 0


def _is_epoch(digits: str) -> bool:
    return len(digits) in (10, 13, 16, 19) and "10" <= digits[:2] <= "19"


def _is_list(text: str, start: int, end: int) -> bool:
    """Whether groups of digits read as prices or sizes: round, close together, or among more."""
    groups = text[start:end].split()
    if any(group[0] == "0" for group in groups):
        return False
    values = [int(group) for group in groups]
    return (
        all(value % 5 == 0 for value in values)
        or min(values) < max(values) < min(values) * 1.2
        or bool(_ANOTHER_GROUP.match(text, end))
        or text[max(0, start - 5) : start].rstrip().isdigit()
    )


_SSN = _pattern(rf"\d{_STARTS}\d\d-\d\d-\d{{4}}{_ENDS}")
_NAMED_SSN = _pattern(
    r"(?:ssn(?<!\[us_ssn)|social[ _]security|seguro social)(?:[ _](?:number|no|numero))?"
    rf"(?: is| es)?[\s\"':=#.]{{1,5}}+(\d{{3}}[ .-]?\d\d[ .-]?\d{{4}}){_ENDS}"
)


def _ssns(text: str) -> _Spans:
    yield from (match.span() for match in _SSN.finditer(text))
    yield from (match.span(1) for match in _NAMED_SSN.finditer(text))


_EXTENSION = r"(?: ?(?:x|ext\.? ?)\d{1,5})?"
_DIALLED = r"(?:[ .-]?(?:\(\d{1,4}\)[ .-]?)?\d){5,16}+"
_NORTH_AMERICAN = _pattern(
    rf"[(\d+]{_STARTS}(?:(?:(?<=\+)1|(?<=0)01|(?<=1))[ .-]?[(2-9])?"
    r"(?:(?<=\()\d{3}\) ?\d{3}[ .-]|(?<=[2-9])\d\d([.-])\d{3}\1)"
    rf"\d{{4}}{_EXTENSION}{_ENDS}"
)
_INTERNATIONAL = _pattern(rf"\+(?<!\w.)([1-9]{_DIALLED}){_EXTENSION}{_ENDS}")
_PHONE_NUMBER = rf"(?:\+?\d|\(\+?\d{{1,4}}\)){_DIALLED}{_EXTENSION}{_ENDS}"
_NAMED_PHONE = _pattern(
    r"(?<![a-z\[])(?:(?:tele|cell)?phone|tel[eé]fono|whatsapp|celular|m[oó]vil|sms"
    r"|(?:call|ring|text|reach|contact|phone) (?:me|us|him|her|them)(?: back)?|my number"
    r"|ll[aá]m[ae](?:me|nos|r)?|mi n[uú]mero|answering|messages? (?:to|on my [a-z]{1,12})"
    r"|(?P<ambiguous>tel|tlf|ph|mobile|mob|cell|fax|desk(?=:)|office(?=:)|contacto?|dial"
    r"|call(?= \(?\d{3}\)? \d{3} \d{4}| \d{3}-\d{4}| 0\d)))"
    r"(?:[ _](?:number|no|num|is|at|on|es|al)\b){0,2}[\s\"':=#.?-]{1,5}+"
    rf"(?P<number>{_PHONE_NUMBER})"
)
_PHONE_THEN_NAME = _pattern(
    rf"(?=[\d+(])(?<![\w.$+)-])(?<!\d[ ,])(?P<number>{_PHONE_NUMBER})"
    r"[ (-]{1,2}(?P<ambiguous>office|fax|mobile|cell|home|work)\b(?! [a-z])"
)
_DATE_OR_AMOUNT = _pattern(
    r"(?:19|20)\d\d([ .-]?)[01]\d\1[0-3]\d(?: .*)?|[0-3]?\d[.-][0-3]?\d[.-](?:19|20)\d\d(?: .*)?"
    r"|\+?\d+\.\d+(?:[ -].*)?|.*[ -]\d+\.\d+|\d(?:[ .]\d{3})+|\+?\d+000|.*[ .]000"
    r"|(?:19|20)\d\d-(?:19|20)\d\d"
    r"|\+?[1-9]\d*0(?:[ -][1-9]\d*0)+"
)


@cache
def _national_number(country_code: int) -> re.Pattern[str] | None:
    # Only the library's numbering plans are used: its parser is too slow for a column of numbers.
    from phonenumbers import COUNTRY_CODE_TO_REGION_CODE, PhoneMetadata

    regions = COUNTRY_CODE_TO_REGION_CODE.get(country_code, ("",))
    plan = PhoneMetadata.metadata_for_region(regions[0])
    if plan is None or plan.general_desc is None:
        return None
    return _pattern(f"0?(?:{plan.general_desc.national_number_pattern})")


def _is_dialable(digits: str) -> bool:
    for size in (1, 2, 3):
        if national := _national_number(int(digits[:size])):
            return bool(national.fullmatch(digits, size))
    return False


def _phones(text: str) -> _Spans:
    for match in _NORTH_AMERICAN.finditer(text):
        if not _DATE_OR_AMOUNT.fullmatch(match[0]):
            yield match.span()
    for match in _INTERNATIONAL.finditer(text):
        digits = "".join(_DIGITS.findall(match[1]))
        if (
            len(digits) >= (11 if match[1].isdigit() else 10)
            and _is_dialable(digits)
            and not _DATE_OR_AMOUNT.fullmatch(match[1])
            and not _is_amount(text, *match.span())
        ):
            yield match.span()


def _named_phones(text: str) -> _Spans:
    for pattern in (_NAMED_PHONE, _PHONE_THEN_NAME):
        for match in pattern.finditer(text):
            number = match["number"]
            shortest = 10 if match["ambiguous"] and number.isdigit() else 7
            if (
                len("".join(_DIGITS.findall(number))) >= shortest
                and not _DATE_OR_AMOUNT.fullmatch(number)
                and not (number.isdigit() and _is_epoch(number))
            ):
                yield match.span("number")


_SEVEN_DIGITS = _pattern(r"\d(?:[ ().-]{0,2}+\d){6}")
_PHONE_WORD = _pattern(
    "ph|tel|tlf|mob|m[oó]vil|cel|fax|sms|whatsapp|call|ring|text|reach|contact|dial|ll[aá]m"
    "|n[uú]m|message|desk|office|home|work"
)
_Recognisers = list[tuple[PiiEntity, Callable[[str], _Spans]]]
# Clues are cheap tests that spare most text the recognisers behind them.
_RECOGNISERS: list[tuple[list[re.Pattern[str]], _Recognisers]] = [
    ([_pattern("@")], [("EMAIL", _emails)]),
    ([_pattern(r"(?<![\w-])[\w-]{16}")], [("API_KEY", _issued_keys)]),
    ([_pattern("key|secret|token|bearer|clave")], [("API_KEY", _named_keys)]),
    (
        [_SEVEN_DIGITS],
        [("IBAN", _ibans), ("CREDIT_CARD", _cards), ("US_SSN", _ssns), ("PHONE", _phones)],
    ),
    ([_SEVEN_DIGITS, _PHONE_WORD], [("PHONE", _named_phones)]),
]
