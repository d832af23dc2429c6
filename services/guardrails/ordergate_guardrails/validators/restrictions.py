"""Which instruments may be traded."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

from pydantic import model_validator

from ordergate_contracts.codes import Code
from ordergate_contracts.symbols import ListedSymbol, names_covering, underlying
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
        return {symbol.replace(".", ""): symbol for symbol in self.instruments or ()}

    @cached_property
    def _allowed(self) -> set[str]:
        return set(self.allow_only or ())

    def judge(self, subject: Output) -> Iterator[Finding]:
        for order in (*subject.orders, *subject.options):
            symbol = order.action.target
            if listed := self._restriction(symbol):
                reason = "is restricted" if listed == symbol else f"is restricted, as {listed} is"
            elif self.allow_only is not None and not self._is_allowed(symbol):
                reason = "is not among the allowed instruments"
            else:
                continue
            yield Finding(Code.RESTRICTED_INSTRUMENT, f"{symbol} {reason}", order.action.id)

    def _restriction(self, symbol: str) -> str | None:
        return next(filter(None, map(self._restricted.get, names_covering(symbol))), None)

    def _is_allowed(self, symbol: str) -> bool:
        if (root := underlying(symbol)) != symbol and root in {
            allowed.replace(".", "") for allowed in self._allowed
        }:
            return True
        return symbol in self._allowed or symbol.partition("/")[0] in self._allowed
