"""Faults that pass."""

import nats.errors


class NotYet(Exception):
    """Something is busy or away. The same work will succeed later."""


PASSING = (NotYet, OSError, nats.errors.Error)


def describe(error: BaseException) -> str:
    return " ".join(str(error).split()) or type(error).__name__
