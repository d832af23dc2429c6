"""What every event of the record has."""

from typing import Any, ClassVar

from ordergate_contracts.models import Model


class Event(Model):
    """Its fields are the `detail` that is stored and sealed under its `kind`."""

    kind: ClassVar[str]
    version: ClassVar[int] = 1

    def detail(self) -> dict[str, Any]:
        return self.model_dump(mode="json")
