"""What instruments.yaml holds."""

from typing import Annotated

from pydantic import AfterValidator, Field

from ordergate_contracts.models import StrictModel
from ordergate_contracts.symbols import AssetClass
from ordergate_contracts.values import Positive

_Currency = Annotated[str, Field(min_length=3, max_length=5), AfterValidator(str.upper)]


class InstrumentDefinition(StrictModel):
    """An entry of instruments.yaml. What it leaves out follows from the symbol."""

    asset_class: AssetClass | None = None
    currency: _Currency | None = None
    tick: Positive | None = None
    lot: Positive | None = None
    multiplier: Positive | None = None
