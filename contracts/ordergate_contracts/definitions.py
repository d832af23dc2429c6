"""What the YAML files hold: agents, policies and accounts."""

import re
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    Field,
    StrictBool,
    field_validator,
    model_validator,
)

from ordergate_contracts.errors import BadInput, quoted, suggest
from ordergate_contracts.evaluation import Thresholds
from ordergate_contracts.json_text import digest
from ordergate_contracts.llm import Llm
from ordergate_contracts.mcp_servers import McpServer, distinct
from ordergate_contracts.models import StrictModel
from ordergate_contracts.symbols import AssetClass, canonical, listed
from ordergate_contracts.tools import TOOLS
from ordergate_contracts.values import Amount, Name, NotNegative, Positive, Time
from ordergate_contracts.violations import Severity

# Its orders go to the bundled paper broker alone, and never to `approved_actions`.
PAPER_ACCOUNT = "paper"


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{quoted(name)} is not a time zone such as America/New_York") from None
    return name


def _known_tool(name: str) -> str:
    if name not in TOOLS:
        raise ValueError(f"there is no tool {quoted(name)}; {suggest(name, TOOLS)}")
    return name


def by_symbol(entries: dict[str, Any]) -> dict[str, Any]:
    """Key a mapping by canonical symbol. Two spellings of one symbol are refused."""
    result = {}
    for spelling, value in entries.items():
        try:
            # A key has one value, so `VOD LN` is one symbol. No suffix is as long as in `GME AMC`.
            symbol = (listed if re.search(r"\s\w{3}$", spelling) else canonical)(spelling)
        except BadInput as error:
            raise error.under(spelling) from None
        if symbol in result:
            raise BadInput(f"{symbol} is listed twice", (spelling,))
        result[symbol] = value
    return result


Zone = Annotated[str, AfterValidator(_known_zone)]
Positions = Annotated[dict[str, Amount], AfterValidator(by_symbol)]


class Budget(StrictModel):
    max_cost_usd: Positive = Decimal(2)
    max_daily_cost_usd: Positive | None = None  # for all of the agent's runs
    max_tokens: int = Field(100_000, gt=0)
    max_tool_calls: int = Field(10, ge=0, le=100)
    max_iterations: int = Field(12, ge=1, le=100)
    timeout_seconds: float = Field(120, gt=0, le=3600)


class AgentDefinition(StrictModel):
    purpose: str = ""
    owner: str = "admin"
    account: Name = "default"
    guardrails: list[Name] = Field(["default"], min_length=1)
    risk_threshold_for_hitl: int = Field(3, ge=1, le=5)
    hitl_timeout_minutes: int | None = Field(30, ge=1, le=1440)
    llm: Llm = Llm()
    system_prompt: str = ""
    output_schema: dict[str, Any] = {}
    chat: StrictBool = False  # it answers in words, and orders only through its tools
    tools: list[Annotated[str, AfterValidator(_known_tool)]] = []
    mcp_servers: Annotated[list[McpServer], AfterValidator(distinct)] = []
    budget: Budget = Budget()
    eval: Thresholds = Thresholds()

    @model_validator(mode="after")
    def _chats_on_paper(self) -> Self:
        if self.chat and self.account != PAPER_ACCOUNT:
            raise BadInput(f"must be '{PAPER_ACCOUNT}' for an agent that chats", ("account",))
        return self


class AgentVersion(StrictModel):
    id: Name
    hash: str
    author: str
    message: str
    created_at: Time


class AgentIndex(StrictModel):
    name: Name
    active_version: Name
    versions: list[AgentVersion] = Field(min_length=1)

    @model_validator(mode="after")
    def _active_version_is_listed(self) -> Self:
        ids = [version.id for version in self.versions]
        if len(set(ids)) < len(ids):
            raise BadInput("a version is listed twice", ("versions",))
        if self.active_version not in ids:
            raise BadInput(
                f"'{self.active_version}' is not published; {suggest(self.active_version, ids)}",
                ("active_version",),
            )
        return self


class ValidatorDefinition(StrictModel):
    type: str
    config: dict[str, Any] = {}
    severity: Severity = "block"


class ApprovalRules(StrictModel):
    always_above_usd: NotNegative | None = None
    two_approvers_above_usd: NotNegative | None = None
    risk_floor_above_usd: dict[Annotated[int, Field(ge=1, le=5)], NotNegative] = {}


class PolicyDefinition(StrictModel):
    name: Name
    description: str = ""
    applies_to: list[AssetClass] | None = None
    on_validator_error: Literal["fail_closed"] = "fail_closed"
    input_validators: list[ValidatorDefinition] = []
    output_validators: list[ValidatorDefinition] = []
    approval: ApprovalRules = ApprovalRules()

    @field_validator("applies_to")
    @classmethod
    def _covers_something(cls, classes: list[AssetClass] | None) -> list[AssetClass] | None:
        if classes == []:
            raise ValueError("is empty; leave it out to cover every asset class")
        return classes

    def content_hash(self) -> str:
        return digest(self.model_dump(mode="json", exclude_defaults=True))


class Limits(StrictModel):
    """An absent limit is not applied."""

    max_position_usd: NotNegative | None = None
    max_gross_usd: NotNegative | None = None
    max_daily_notional_usd: NotNegative | None = None
    max_daily_loss_usd: Positive | None = None
    max_orders_per_minute: int | None = Field(None, ge=0, le=10**9)
    duplicate_window_seconds: float | None = Field(None, ge=0, le=86400)


class Breakers(StrictModel):
    max_blocked_runs_per_minute: int | None = Field(None, ge=0)  # for each agent


class AccountDefinition(StrictModel):
    cash_usd: Amount
    positions: Positions = {}
    # For the limits alone: what a unit of a holding counts as while it has no price and no fill.
    carried_at_usd: Annotated[dict[str, Positive], AfterValidator(by_symbol)] = {}
    fills: Literal["reported", "assumed"] = "reported"
    guardrails: list[Name] = []
    timezone: Zone = "America/New_York"
    breakers: Breakers = Breakers()
    limits: Limits = Limits()

    def trading_day(self, market_time: datetime) -> date:
        return market_time.astimezone(ZoneInfo(self.timezone)).date()
