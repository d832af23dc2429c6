"""What the gateway needs of a broker. A report's `order_id` is the ticket's `client_id`."""

from decimal import Decimal
from typing import Protocol, runtime_checkable

from ordergate_contracts.messages.orders import OrderReport
from ordergate_domain.orders.ticket import Ticket
from ordergate_runtime.lifecycle.transient_errors import TransientError


class NotSent(TransientError):
    """The broker certainly did not take the order, and may in a moment."""


class Broker(Protocol):
    """Any other exception, from any method, means that the outcome is not known.

    The gateway applies the timeouts. An error's text is shown to people, and holds no secret.
    """

    name: str
    poll_seconds: float  # how often it may be asked for its open orders
    lag_seconds: float  # how far its positions may trail its fills

    async def submit(self, ticket: Ticket) -> OrderReport:
        """One attempt, never repeated here. A refusal is a `rejected` report with its reason."""

    async def find(self, client_id: str) -> OrderReport | None:
        """None only if the broker says that it has no such order."""

    async def cancel(self, client_id: str) -> OrderReport | None:
        """Ask, and give the order as it then stands. With a `reason` if the broker refused."""

    async def open_orders(self) -> list[OrderReport]:
        """All that can still trade, ours or not."""

    async def positions(self) -> dict[str, Decimal]:
        """By canonical symbol, and negative when short."""

    async def aclose(self) -> None: ...


@runtime_checkable
class KeepsCash(Protocol):
    """A broker whose cash is compared too."""

    async def cash(self) -> dict[str, Decimal]:
        """By currency, in major units."""
