"""What the client raises. A run that was blocked or failed is a result, not an error."""

from typing import Any


class OrdergateError(Exception):
    """A request that failed. `code` is the server's, so a later server may add to the list."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem)
        self.problem = problem
        self.code: str = problem["code"]
        self.detail: str = problem["detail"]
        self.status: int | None = problem.get("status")
        self.retry_after: float | None = problem.get("retry_after_seconds")

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"


class Halted(OrdergateError):
    """A halt covers the signal, and it was not taken."""


class RateLimited(OrdergateError):
    """Not taken, for its sender's rate or its agent's backlog. Wait `retry_after` seconds."""


class Unavailable(OrdergateError):
    """Ordergate, or a part that it needs, gave no usable answer.

    With the code `outcome_unknown`, a command may have gone through. With any other, it did not.
    """


class OutcomeUnknown(OrdergateError):
    """The signal may have been taken, and may trade. Send it again only with `id=signal_id`."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem)
        self.signal_id: str = problem["signal_id"]


class BadSignature(OrdergateError):
    """No trusted key signed this message as an order. Do not trade on it."""


def bad_input(detail: str) -> OrdergateError:
    return OrdergateError({"code": "bad_input", "detail": detail})
