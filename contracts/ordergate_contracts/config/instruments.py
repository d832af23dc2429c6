"""What instruments.yaml holds."""

from typing import Annotated

from pydantic import AfterValidator, StringConstraints

from ordergate_contracts.currencies import Currency
from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.exchanges import market_identifier
from ordergate_contracts.models import StrictModel
from ordergate_contracts.symbols import AssetClass, Right, Symbol
from ordergate_contracts.values import Day, Positive


def _isin(text: str) -> str:
    from stdnum import isin

    if not isin.is_valid(text):
        raise BadInput(f"{quoted(text)} is not an ISIN such as US0378331005; check its digits")
    return str(isin.compact(text))


_Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=64)]


class InstrumentDefinition(StrictModel):
    """An entry of instruments.yaml. What it leaves out follows from the symbol."""

    asset_class: AssetClass | None = None
    exchange: Annotated[str, AfterValidator(market_identifier)] | None = None
    calendar: Annotated[_Label, AfterValidator(str.upper)] | None = None
    currency: Currency | None = None  # the unit that its prices are in
    tick: Positive | None = None
    lot: Positive | None = None
    multiplier: Positive | None = None
    isin: Annotated[str, AfterValidator(_isin)] | None = None
    company: Annotated[_Label, AfterValidator(str.upper)] | None = None
    sector: _Label | None = None
    tags: tuple[_Label, ...] | None = None
    underlying: Symbol | None = None
    expiry: Day | None = None
    strike: Positive | None = None
    right: Right | None = None
    margin: Positive | None = None  # for one contract, in its currency
