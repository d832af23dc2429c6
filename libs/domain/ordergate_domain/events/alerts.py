"""Price alerts."""

from ordergate_contracts.models import Model
from ordergate_domain.events.base import Event


class FiredAlert(Model):
    """What both the record and the notification say of it."""

    alert_id: str
    owner: str
    headline: str  # "AAPL is 150.2, above 150"
    basis: str  # the reading's time and source
    agent: str | None
    signal_run_id: str | None = None
    signal_refusal: str | None = None


class AlertFired(FiredAlert, Event):
    kind = "alert_fired"


class AlertChanged(Event):
    kind = "alert_changed"
    alert_id: str


class AlertDeleted(Event):
    kind = "alert_deleted"
    alert_id: str


class AlertRestated(Event):
    """It has followed a split or a change of symbol."""

    kind = "alert_restated"
    alert_id: str
    why: str
