"""Whether the request in hand may have changed anything, so that no error says that it did not."""

from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class _Effects:
    are_possible: bool = False


# An object, so that what a child task notes is seen by its request.
_CURRENT: ContextVar[_Effects | None] = ContextVar("effects", default=None)


def watch() -> None:
    """At the start of a request."""
    _CURRENT.set(_Effects())


def note() -> None:
    """Just before a step that cannot be taken back, as its answer may be lost."""
    if current := _CURRENT.get():
        current.are_possible = True


def are_possible() -> bool:
    current = _CURRENT.get()
    return bool(current and current.are_possible)
