"""Users and webhooks."""

from ordergate_contracts.users import Plan, Role
from ordergate_domain.events.base import Event


class UserAdded(Event):
    kind = "user_added"
    name: str
    role: Role
    plan: Plan
    agents: list[str] | None


class UserRevoked(Event):
    kind = "user_revoked"
    name: str


class UserDemoted(Event):
    """Only a migration records this."""

    kind = "user_demoted"
    name: str
    was: Role
    role: Role


class SignedIn(Event):
    kind = "signed_in"


class WebhookAdded(Event):
    kind = "webhook_added"
    name: str
    agent: str


class WebhookRevoked(Event):
    kind = "webhook_revoked"
    name: str
