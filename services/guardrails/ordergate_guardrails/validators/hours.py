"""Whether the market is open."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, model_validator

from ordergate_contracts.codes import Code
from ordergate_contracts.config.accounts import Zone
from ordergate_contracts.errors import BadInput
from ordergate_contracts.symbols import AssetClass
from ordergate_contracts.values import Day
from ordergate_domain.calendar.coverage import EXCHANGE_OF_ZONE
from ordergate_domain.calendar.hours import trading_hours
from ordergate_guardrails.validators.base import (
    Finding,
    Input,
    InputValidator,
    Output,
    OutputValidator,
)

_LISTED: tuple[AssetClass, ...] = ("equity", "option")
_CLASS_SPELLINGS = {"equities": "equity", "stock": "equity", "stocks": "equity", "forex": "fx"}


def _asset_class(name: object) -> object:
    return _CLASS_SPELLINGS.get(name.lower(), name.lower()) if isinstance(name, str) else name


class MarketHoursCheck(InputValidator, OutputValidator):
    asset_class: Annotated[AssetClass | None, BeforeValidator(_asset_class)] = None
    exchange: str | None = Field(None, min_length=1)
    timezone: Zone | None = None
    extra_closures: list[Day] = []

    @model_validator(mode="after")
    def _names_a_market(self) -> Self:
        listed = self.asset_class is None or self.asset_class in _LISTED
        if self.exchange and not listed:
            raise BadInput(f"{self.asset_class} has no exchange; leave it out", ("exchange",))
        if self.exchange:
            try:
                trading_hours("equity", self.exchange)
            except BadInput as error:
                raise BadInput(error.cause, ("exchange",)) from None
        elif listed and self.timezone and self.timezone not in EXCHANGE_OF_ZONE:
            raise BadInput("does not say which exchange is meant; add `exchange`", ("timezone",))
        elif self.timezone:  # loaded now, as that takes seconds
            trading_hours("equity", EXCHANGE_OF_ZONE.get(self.timezone))
        return self

    def screen(self, subject: Input) -> Iterator[Finding]:
        assumed = self.asset_class or ("equity" if self.exchange else subject.policy_class)
        markets = dict.fromkeys((each.asset_class, each.calendar) for each in subject.instruments)
        for asset_class, calendar in markets or [(assumed, None)]:
            if closure := self._closure(asset_class, calendar, subject.market_time):
                yield closure

    def judge(self, subject: Output) -> Iterator[Finding]:
        closures: dict[tuple[AssetClass, str | None, datetime], Finding | None] = {}
        for order in subject.orders:
            instrument, time = order.instrument, order.action.leaves_at(subject.market_time)
            asked = instrument.asset_class, instrument.calendar, time
            if asked not in closures:
                closures[asked] = self._closure(*asked)
            if closure := closures[asked]:
                if order.only_reduces and closure.code == Code.CALENDAR_UNKNOWN:
                    closure = replace(closure, at_most="warning")
                yield replace(closure, action_id=order.action.id)

    def _checks(self, asset_class: AssetClass) -> bool:
        if self.asset_class == "equity" or (self.exchange and not self.asset_class):
            return asset_class in _LISTED
        return self.asset_class in (None, asset_class)

    def _closure(
        self, asset_class: AssetClass, calendar: str | None, time: datetime
    ) -> Finding | None:
        """A listing has its own calendar. The policy's exchange is for those that name none."""
        if not self._checks(asset_class):
            return None
        named = None
        if asset_class in _LISTED:
            named = self.exchange or EXCHANGE_OF_ZONE.get(self.timezone or "UTC")
        exchange = calendar or named
        hours = trading_hours(asset_class, exchange)
        is_policys = hours is trading_hours(asset_class, named)
        zone = ZoneInfo(self.timezone) if self.timezone and is_policys else hours.timezone
        local = time.astimezone(zone)
        market, when = exchange or asset_class, f"{local:%a %Y-%m-%d %H:%M %Z}"
        if local.date() not in self.extra_closures or (named and not is_policys):
            if not hours.knows(time):
                message = (
                    f"the {market} market may be closed at {when}: its calendar runs from "
                    f"{hours.first_day} to {hours.last_day}"
                )
                return Finding(Code.CALENDAR_UNKNOWN, message, at_most="review")
            if hours.is_open(time):
                return None
        return Finding(Code.MARKET_CLOSED, f"the {market} market is closed at {when}")
