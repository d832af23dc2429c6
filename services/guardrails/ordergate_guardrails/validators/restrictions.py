"""Which instruments may be traded."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

from pydantic import model_validator

from ordergate_contracts.codes import Code
from ordergate_contracts.symbols import ListedSymbol, comparable, names_covering
from ordergate_domain.instruments.instrument import Instrument
from ordergate_guardrails.validators.base import Finding, Output, OutputValidator


class ForbiddenInstruments(OutputValidator):
    instruments: list[ListedSymbol] | None = None
    allow_only: list[ListedSymbol] | None = None

    @model_validator(mode="before")
    @classmethod
    def _read_allow_only_as_a_switch(cls, config: Any) -> Any:
        """`allow_only: true` turns `instruments` into the list of what is allowed."""
        if isinstance(config, dict) and isinstance(switch := config.get("allow_only"), bool):
            allowed = {"allow_only": config.get("instruments"), "instruments": None}
            return config | (allowed if switch else {"allow_only": None})
        return config

    @model_validator(mode="after")
    def _has_a_list(self) -> Self:
        if self.instruments is None and self.allow_only is None:
            raise ValueError("needs instruments or allow_only")
        return self

    @cached_property
    def _restricted(self) -> dict[str, str]:
        return {comparable(symbol): symbol for symbol in self.instruments or ()}

    @cached_property
    def _allowed(self) -> set[str]:
        return set(self.allow_only or ())

    def judge(self, subject: Output) -> Iterator[Finding]:
        for order in (*subject.orders, *subject.options):
            symbol = order.action.target
            if listed := self._restriction(order.instrument):
                reason = "is restricted" if listed == symbol else f"is restricted, as {listed} is"
            elif self.allow_only is not None and not self._is_allowed(order.instrument):
                reason = "is not among the allowed instruments"
            else:
                continue
            yield Finding(Code.RESTRICTED_INSTRUMENT, f"{symbol} {reason}", order.action.id)

    def _restriction(self, instrument: Instrument) -> str | None:
        names = names_covering(instrument.symbol, instrument.related)
        return next(filter(None, map(self._restricted.get, names)), None)

    def _is_allowed(self, instrument: Instrument) -> bool:
        """A listing is allowed by its own name alone, and not by its company's other listings."""
        symbol, share = instrument.symbol, instrument.underlying
        if share and comparable(share) in map(comparable, self._allowed):
            return True
        return not self._allowed.isdisjoint((symbol, symbol.partition("/")[0], instrument.isin))
