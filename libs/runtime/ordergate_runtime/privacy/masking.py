"""Replacing personal data with the name of its kind, in text and in JSON values."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from functools import cache
from itertools import accumulate, chain
from typing import Any

from ordergate_contracts.errors import FieldPath, format_path
from ordergate_contracts.messages.violations import Masked, PiiEntity
from ordergate_runtime.privacy.pii import LAST_LETTER, Finding, find_pii, is_email, is_too_short

_SHORTEST_PII = len("a@b.co")
_MAX_PASSES = 3
_LISTED_LOCATIONS = 10
_HIDDEN = "\x00"
_HIDDEN_RUN = re.compile(f"({_HIDDEN}+)")
_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0"
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")
_COULD_BE_PII = re.compile(r"[\d@_\x80-\U0010ffff-]")
_TO_LAST_BOUNDARY = re.compile(rf".*[^\x00-{LAST_LETTER}]", re.DOTALL)
_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.+Z-]{0,16})?")
_NUMBER = re.compile(r"-?\d++(?:\.\d++)?")
# Under any other key, a string of digits is an amount, even if it could be a card's number.
_KEY_OF_TEXT = re.compile(
    r"phone|mobile|whatsapp|movil|celular|telefono|contact|card|tarjeta|ssn|social"
    r"|(?<![a-z])(?:tel|cell|fax|cc|pan|input|notes?|text|message|comments?|memo)$",
    re.IGNORECASE,
)


def mask_text(text: str) -> tuple[str, list[PiiEntity]]:
    """The text with each finding replaced, as in `[EMAIL]`, and the kinds found, once each."""
    return _mask_text(text, "")


def last_boundary(text: str) -> int:
    """The length of the longest start of a text whose masking no later text can change.

    It ends in a character that no finding can hold or look past, such as a Chinese or Thai one.
    """
    found = _TO_LAST_BOUNDARY.match(text.translate(_plain_forms()).lower())
    return found.end() if found else 0


def mask(value: Any) -> tuple[Any, list[Masked]]:
    """A JSON value with every string and key masked, and where each kind was found.

    A key also says what its value is: digits are a phone number under `phone`, and an amount
    under `quantity`. Past the first few places of a kind under one top-level field, a single
    record stands for the rest, as in `data[10] and others`.
    """
    found = _Locations()
    return _mask_value(value, (), "", found), list(found.records)


class _Locations:
    def __init__(self) -> None:
        self.records: dict[Masked, None] = {}
        self._counts: Counter[tuple[PiiEntity, FieldPath]] = Counter()

    def add(self, entities: list[PiiEntity], path: FieldPath) -> None:
        for entity in entities:
            group = (entity, path[:1])
            count = self._counts[group] = self._counts[group] + 1
            if count <= _LISTED_LOCATIONS:
                self.records[Masked(entity=entity, field=format_path(path))] = None
            elif count == _LISTED_LOCATIONS + 1:
                self.records[Masked(entity=entity, field=f"{format_path(path)} and others")] = None


def _mask_value(value: Any, path: FieldPath, key: str, found: _Locations) -> Any:
    if isinstance(value, str):
        if len(value) < _SHORTEST_PII or (_NUMBER.fullmatch(value) and not _holds_text(key)):
            return value
        masked, entities = _mask_text(value, key)
        found.add(entities, path)
        return masked
    if type(value) is int and value >= 10**8 and _holds_text(key):
        masked = _mask_value(str(value), path, key, found)
        return value if masked == str(value) else masked
    if isinstance(value, list | tuple):
        return [_mask_value(item, (*path, index), key, found) for index, item in enumerate(value)]
    if isinstance(value, dict):
        return _mask_object(value, path, found)
    return value


def _mask_object(value: dict[Any, Any], path: FieldPath, found: _Locations) -> dict[Any, Any]:
    result = {}
    uses: Counter[str] | None = None
    for key, item in value.items():
        name = key
        if isinstance(key, str) and len(key) >= _SHORTEST_PII and not _NUMBER.fullmatch(key):
            masked, entities = _mask_text(key, "")
            if entities:
                uses = uses or Counter()
                name = masked
                while name in value or name in result:
                    uses[masked] += 1
                    name = f"{masked}#{uses[masked] + 1}"
                found.add(entities, (*path, name))
        result[name] = _mask_value(item, (*path, str(name)), str(name), found)
    return result


def _holds_text(key: str) -> bool:
    # Positions are keyed by ticker, and TEL, FAX, CC and CARD are tickers.
    return not (key.isupper() and len(key) <= 4 and key != "SSN") and bool(_KEY_OF_TEXT.search(key))


def _mask_text(text: str, key: str) -> tuple[str, list[PiiEntity]]:
    if len(text) < _SHORTEST_PII or not _COULD_BE_PII.search(text) or _TIME.fullmatch(text):
        return text, []
    if text.isascii() and text.isprintable() and is_too_short(text):
        return text, []
    if is_email(text):
        return "[EMAIL]", ["EMAIL"]
    entities: dict[PiiEntity, None] = {}
    # A replacement can uncover a value that was joined to it, so look again until none is left.
    for _ in range(_MAX_PASSES):
        findings = _locate(text, key)
        if not findings:
            return text, list(entities)
        pieces, position = [], 0
        for start, end, entity in findings:
            if start >= position:
                pieces += [text[position:start], f"[{entity}]"]
                entities[entity] = None
            position = max(position, end)
        text = "".join(pieces) + text[position:]
    # Only a chain of values built to uncover one another gets here; following it is quadratic.
    return " ".join(f"[{entity}]" for entity in entities), list(entities)


def _locate(text: str, key: str) -> list[Finding]:
    """Findings in order, located in the text as written although found in its plain form."""
    plain = text if text.isascii() and not _CONTROL.search(text) else text.translate(_plain_forms())
    if _HIDDEN not in plain:
        return find_pii(plain, key)
    findings = find_pii(plain.replace(_HIDDEN, ""), key)
    if not findings:
        return []
    runs = _HIDDEN_RUN.split(plain)
    visible_ends = list(accumulate(map(len, runs[::2])))
    hidden_before = [0, *accumulate(map(len, runs[1::2]))]

    def written(index: int) -> int:
        return index + hidden_before[bisect_right(visible_ends, index)]

    return [(written(start), written(end - 1) + 1, entity) for start, end, entity in findings]


@cache
def _plain_forms() -> dict[int, str]:
    """The one ASCII character that a character stands for, so that positions stay the same."""
    forms = {0x130: "I", 0x2212: "-", 0x3002: "."}
    for code in chain(range(0x3400), range(0xA000, 0x20000), range(0xE0000, 0xE01F0)):
        char = chr(code)
        category = unicodedata.category(char)
        if category in ("Cf", "Mn", "Me") or char in _BLANK_LETTERS or _CONTROL.match(char):
            forms[code] = _HIDDEN
        elif category == "Nd":
            forms[code] = str(unicodedata.digit(char))
        elif category == "Pd":
            forms[code] = "-"
        elif unicodedata.decomposition(char):
            form = unicodedata.normalize("NFKC", char)
            if len(form) == 1 and form.isascii():
                forms[code] = form
    return forms
