"""A message that could never be handled."""

from ordergate_contracts.models import Model
from ordergate_contracts.values import Time


class DeadLetter(Model):
    key: str  # the same for every delivery of one message
    subject: str
    cause: str
    body: str  # masked
    received_at: Time
