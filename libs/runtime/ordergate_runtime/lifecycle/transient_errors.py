"""Errors that go away by themselves."""

import nats.errors


class TransientError(Exception):
    """Something is busy or unreachable. The same work will succeed later."""


RETRYABLE = (TransientError, OSError, nats.errors.Error)


def describe(error: BaseException) -> str:
    return " ".join(str(error).split()) or type(error).__name__
