"""Which model plans for an agent."""

import re
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, model_validator

from ordergate_contracts.errors import BadInput
from ordergate_contracts.models import StrictModel
from ordergate_contracts.values import Name, NotNegative

Vendor = Literal["anthropic", "openai", "azure"]
VENDORS: tuple[Vendor, ...] = get_args(Vendor)
Provider = Annotated[
    Literal["auto", Vendor, "rules", "external"],
    BeforeValidator(lambda name: "rules" if name == "mock" else name),
]


def model_url(url: str) -> str:
    """Refuses a password or a query, either of which could hold a key."""
    if not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/[^\s?#]*)?", url):
        raise ValueError("must be an address such as http://localhost:11434/v1")
    return url.rstrip("/")


ModelUrl = Annotated[str, AfterValidator(model_url)]


class ModelPrice(StrictModel):
    """Dollars for a million tokens, for a model whose price is not known offline."""

    input: NotNegative
    output: NotNegative
    cache_read: NotNegative | None = None
    cache_write: NotNegative | None = None


class Endpoint(StrictModel):
    """One model, and where to reach it."""

    provider: Vendor
    model: str
    base_url: ModelUrl | None = None
    price: ModelPrice | None = None


class Llm(StrictModel):
    provider: Provider = "auto"
    model: str = "claude-sonnet-4-6"
    base_url: ModelUrl | None = None
    temperature: float | None = Field(None, ge=0, le=1)
    reasoning: StrictBool = False
    price: ModelPrice | None = None
    retries: int = Field(2, ge=0, le=10)
    timeout_seconds: float | None = Field(None, gt=0, le=3600)  # for each attempt
    fallback: Endpoint | None = None
    planner: Name | None = None  # which `rules` planner; absent: the agent's own name

    @model_validator(mode="after")
    def _address_has_a_vendor(self) -> Self:
        if self.base_url and self.provider not in VENDORS:
            raise BadInput(
                "needs a provider that says what the server speaks: openai, azure or anthropic",
                ("base_url",),
            )
        return self
