"""How bad input is refused: by naming the field and the cause."""

import difflib
from collections.abc import Iterable

FieldPath = tuple[str | int, ...]


class BadInput(ValueError):
    """Input that can never work, so trying it again is pointless."""

    def __init__(self, cause: str, path: FieldPath = ()) -> None:
        super().__init__(f"{format_path(path)}: {cause}" if path else cause)
        self.cause = cause
        self.path = path

    def under(self, *parent: str | int) -> "BadInput":
        """The same refusal, seen from the value that holds this one."""
        return BadInput(self.cause, (*parent, *self.path))


class Faults(BadInput):
    """Several refusals at once, one on each line, so that all can be mended in one go."""

    def __init__(self, faults: Iterable[BadInput]) -> None:
        self.each: list[BadInput] = [one for fault in faults for one in each_of(fault)]
        super().__init__("\n".join(map(str, self.each)))


def each_of(fault: BadInput) -> list[BadInput]:
    return fault.each if isinstance(fault, Faults) else [fault]


def format_path(path: FieldPath) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part[:60]}" for part in path)
    return "".join(parts).removeprefix(".")


def suggest(name: str, valid: Iterable[str]) -> str:
    """A hint for a name that is not among the valid ones."""
    choices = sorted(valid)
    if nearest := difflib.get_close_matches(name[:100].lower(), choices, n=1, cutoff=0.5):
        return f"did you mean '{nearest[0]}'?"
    return f"valid names: {', '.join(choices)}" if choices else "there are none"


def quoted(value: object) -> str:
    """A value for a message: short, and with control characters escaped.

    A long one is left out rather than cut, as half an address would escape masking.
    """
    text = repr(value)
    return text if len(text) <= 80 else "the value"
