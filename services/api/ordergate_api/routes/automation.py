"""Ingress for n8n and TradingView."""

import asyncio
from typing import Annotated
from uuid import uuid4

from fastapi import APIRouter, Header, Request
from fastapi.responses import JSONResponse

from ordergate_api.http.problems import describe_problem
from ordergate_api.http.requests import (
    Paging,
    Trader,
    Using,
    documented_body,
    read_body,
    read_bytes,
)
from ordergate_api.integrations.n8n import Outcome, Task, outcome_of
from ordergate_api.operations import run_operations, webhook_operations
from ordergate_api.operations.webhook_operations import (
    AddedWebhook,
    NewWebhook,
    RevokedWebhook,
    Taken,
)
from ordergate_api.routes.runs import Seconds
from ordergate_api.views.run_views import Listing
from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import MAX_BYTES
from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.messages.signals import Mandate
from ordergate_ledger.identity.webhooks import Webhook
from ordergate_runtime.lifecycle.transient_errors import TransientError

router = APIRouter(tags=["automation"])

# TradingView hangs up after three seconds, and resends only what was answered with a 5xx.
ANSWER_SECONDS = 2.0
_ALERT_BODY = {
    "required": True,
    "content": {
        "text/plain": {"schema": {"type": "string"}},
        "application/json": {"schema": {"type": "object"}},
    },
}
_under_way: set[asyncio.Task[Taken]] = set()


@router.post("/agents/run", response_model=Outcome, openapi_extra=documented_body(Task))
async def run_agent(
    request: Request,
    context: Using,
    user: Trader,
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
    task = Task.read(await read_body(request))
    run_id = await run_operations.send(
        context,
        user,
        task.as_signal(key or uuid4().hex),
        request.headers.get("traceparent"),
        Mandate(max_cost_usd=task.max_cost),
    )
    await run_operations.wait(context, run_id, wait)
    try:
        outcome = outcome_of(await run_operations.read(context, user, run_id))
    except TransientError:
        # It was accepted and may yet trade, so an error would invite a second one.
        outcome = Outcome(success=False, trajectory_id=run_id, status="running")
    return JSONResponse(outcome.as_json(), 202 if outcome.status == "running" else 200)


@router.post("/webhooks", status_code=201, openapi_extra=documented_body(NewWebhook))
async def add_webhook(request: Request, context: Using, user: Trader) -> AddedWebhook:
    """The URL holds the secret, and is in this answer alone: only a hash is kept."""
    return await webhook_operations.add(context, user, NewWebhook.read(await read_body(request)))


@router.get("/webhooks")
async def list_webhooks(context: Using, user: Trader, page: Paging) -> Listing[Webhook]:
    """Your own, or everyone's for an admin."""
    return await webhook_operations.listed(context, user, page)


@router.post("/webhooks/{name}/revoke")
async def revoke_webhook(name: str, context: Using, user: Trader) -> RevokedWebhook:
    """End a webhook, and cancel those of its runs that have not ended."""
    return await webhook_operations.revoke(context, user, name)


@router.post(
    # As a path, so that a stray slash is not redirected to a URL that repeats the secret.
    "/tradingview/{secret:path}",
    status_code=202,
    response_model=Taken,
    openapi_extra={"requestBody": _ALERT_BODY},
)
async def take_alert(secret: str, request: Request, context: Using) -> JSONResponse:
    """A TradingView alert's message. 202 once it is durable; 409 during a halt."""
    if request.url.query:
        raise BadInput('this route takes no parameters; "dry_run": true goes in a JSON body')
    body = await read_bytes(request, MAX_BYTES)
    # Left to finish if it is late, so that the resend finds its run or its refusal.
    taking = asyncio.create_task(webhook_operations.take(context, secret.rstrip("/"), body))
    _under_way.add(taking)
    taking.add_done_callback(_forget)
    if not (await asyncio.wait([taking], timeout=ANSWER_SECONDS))[0]:
        detail = "the ledger did not answer in time, and may yet take it; send the same body again"
        raise Problem("outcome_unknown", detail)
    try:
        return JSONResponse(taking.result().as_json(), 202)
    except Problem as problem:
        if problem.code != "halted":
            raise
        answer = describe_problem(problem) | {"status": 409, "title": "Conflict"}
        return JSONResponse(answer, 409, media_type="application/problem+json")


def _forget(task: asyncio.Task[Taken]) -> None:
    _under_way.discard(task)
    if not task.cancelled():
        task.exception()
