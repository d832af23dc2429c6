"""`POST /agents/run`, in the shape that n8n flows use."""

import re
from decimal import Decimal
from typing import Annotated, Any
from uuid import uuid4

from fastapi import APIRouter, Header, Request
from fastapi.responses import JSONResponse
from pydantic import Field, field_validator

from ordergate_api.http.requests import (
    Body,
    Trader,
    Using,
)
from ordergate_api.routes.runs import Seconds, accept_signal, outcome_within
from ordergate_api.views.run_views import RunRecord
from ordergate_contracts.codes import Reason
from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.signals import Signal, SignalOrigin
from ordergate_contracts.models import Model, StrictModel
from ordergate_contracts.states import RunStatus
from ordergate_contracts.values import Name, Number, Positive

router = APIRouter(tags=["automation"])

_SIGNAL_KEYS = ("input", "symbol", "proposed_actions", "dry_run", "expires_at")


class Task(StrictModel):
    agent_name: Name
    input: str | dict[str, Any]
    context: dict[str, Any] | None = None
    max_cost: Positive | None = Field(None, description="Dollars. It can only lower the budget.")

    @field_validator("input", mode="before")
    @classmethod
    def _is_text_or_object(cls, value: object) -> object:
        if not isinstance(value, str | dict):
            raise ValueError("must be text or an object")
        return value

    def as_signal(self, signal_id: str) -> Signal:
        """The keys of both objects are the signal's data, but for those that a signal has."""
        fields = {"input": self.input} if isinstance(self.input, str) else self.input
        data: dict[str, Any] = {}
        for part, given in (("input", fields), ("context", self.context or {})):
            for key, value in given.items():
                if key != "dry_run" and re.sub(r"[\W_]", "", key.lower()) == "dryrun":
                    raise BadInput("unknown key; did you mean 'dry_run'?", (part, key))
                if data.setdefault(key, value) != value:
                    raise BadInput("is also in input, with another value", (part, key))
        own = {key: data.pop(key) for key in _SIGNAL_KEYS if key in data}
        return Signal.read({"id": signal_id, "agent": self.agent_name, "data": data or None} | own)


class Outcome(Model):
    success: bool = Field(description="The run completed. False while it waits for anything.")
    output: dict[str, Any] | None = None
    cost: Number | None = Field(None, description="Dollars so far; null if that is not known.")
    iterations: int = 0
    trajectory_id: str = Field(description="The run's id, for `GET /runs/{id}`.")
    status: RunStatus
    reason: Reason | None = None
    detail: str | None = None


def outcome_of(run: RunRecord) -> Outcome:
    # A run that is being planned, or was stopped then, has only its steps to tell what it cost.
    spent = [run.usage] if run.usage else [s.usage for s in run.trajectory if s.kind == "model"]
    costs = [usage.cost_usd for usage in spent if usage.cost_usd is not None]
    return Outcome(
        success=run.status == "completed",
        output=run.final_output,
        cost=sum(costs, Decimal(0)) if len(costs) == len(spent) else None,
        iterations=sum(usage.iterations for usage in spent),
        trajectory_id=run.id,
        status=run.status,
        reason=run.reason,
        detail=run.detail,
    )


@router.post("/agents/run", response_model=Outcome)
async def run_agent(
    request: Request,
    context: Using,
    user: Trader,
    task: Body[Task],
    wait: Seconds = 120,
    key: Annotated[
        str | None,
        Header(
            alias="Idempotency-Key",
            min_length=1,
            max_length=200,
            description="The signal's id. Sent again, it makes no second run.",
        ),
    ] = None,
) -> JSONResponse:
    """Run an agent for a workflow. 200 once it ends or awaits approval; 202 if it still runs."""
    signal, mandate = task.as_signal(key or uuid4().hex), SignalOrigin(max_cost_usd=task.max_cost)
    run_id = await accept_signal(context, user, signal, request.headers.get("traceparent"), mandate)
    run = await outcome_within(context, user, run_id, wait)
    outcome = (
        outcome_of(run) if run else Outcome(success=False, trajectory_id=run_id, status="running")
    )
    return JSONResponse(outcome.as_json(), 202 if outcome.status == "running" else 200)
