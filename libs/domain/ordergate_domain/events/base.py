"""What every event of the record has."""

from typing import Any, ClassVar, Self

from pydantic import Field

from ordergate_contracts.models import Model

# The default of a field whose key is left out of the detail when it has no value.
ABSENT: Any = Field(None, exclude_if=lambda value: value is None)
# A model as `Transaction.brief` stores it, without the fields that are at their defaults.
Brief = dict[str, Any]


class Event(Model):
    """Its fields are the `detail` that is stored and sealed under its `kind`.

    What has been sealed is never rewritten, so a change of fields needs a new `version`. A
    message inside an event may gain keys that have defaults, as it may on the bus.
    """

    kind: ClassVar[str]
    version: ClassVar[int] = 1

    def as_detail(self) -> Self | dict[str, Any]:
        """What is stored. A detail that has no `version` is of version 1."""
        return self if self.version == 1 else self.as_json() | {"version": self.version}
