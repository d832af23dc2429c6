"""A change that a tool was asked for, and its user's answer."""

from typing import Any

from ordergate_domain.events.base import Event


class ConfirmationAsked(Event):
    kind = "confirmation_asked"
    id: str
    tool: str
    summary: str


class ConfirmationClosed(Event):
    id: str
    tool: str
    summary: str
    arguments: dict[str, Any]
    edited: bool
    result: dict[str, Any] | None


class ConfirmationConfirmed(ConfirmationClosed):
    kind = "confirmation_confirmed"


class ConfirmationDeclined(ConfirmationClosed):
    kind = "confirmation_declined"


class ConfirmationExpired(ConfirmationClosed):
    kind = "confirmation_expired"


class ConfirmationRefused(Event):
    """The user's answer was not accepted."""

    kind = "confirmation_refused"
    id: str
    outcome: str
    detail: str


class ConfirmationAnswered(Event):
    """A remote tool answered the call that was confirmed."""

    kind = "confirmation_answered"
    id: str
    result: dict[str, Any]


CLOSED_AS = {
    "confirmed": ConfirmationConfirmed,
    "declined": ConfirmationDeclined,
    "expired": ConfirmationExpired,
}
