"""Who may do what over HTTP."""

from typing import Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.signals import BUS_SENDER
from ordergate_contracts.models import StrictModel
from ordergate_contracts.values import Name

# Each role may do all that the ones before it may.
Role = Literal["viewer", "trader", "approver", "admin"]
Plan = Literal["free", "pro", "premium"]

# The actor on the record when no person is.
SYSTEM = "ordergate"


class NewUser(StrictModel):
    name: Name
    role: Role
    plan: Plan = "premium"
    agents: list[Name] | None = Field(None, min_length=1)  # None: every agent

    @field_validator("name")
    @classmethod
    def _is_not_reserved(cls, name: str) -> str:
        if name.lower() in (BUS_SENDER, SYSTEM):
            raise ValueError(f"'{name}' is reserved")
        return name

    @model_validator(mode="after")
    def _no_agent_approves(self) -> Self:
        if self.agents and includes(self.role, "approver"):
            cause = (
                "a token that is tied to an agent never approves, so it must be a trader or a "
                "viewer; a trader can cancel their own orders"
            )
            raise BadInput(cause, ("role",))
        return self


def plan_includes(plan: Plan, needed: Plan) -> bool:
    return get_args(Plan).index(plan) >= get_args(Plan).index(needed)


def includes(role: Role, needed: Role) -> bool:
    return get_args(Role).index(role) >= get_args(Role).index(needed)
