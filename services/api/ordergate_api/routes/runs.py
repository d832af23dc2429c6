"""Signals and runs."""

from typing import Annotated
from uuid import uuid4

from fastapi import APIRouter, Query, Request
from fastapi.responses import JSONResponse

from ordergate_api.http.requests import Paging, Trader, Using, Viewer, documented_body, read_body
from ordergate_api.operations import run_operations
from ordergate_api.views.run_views import Listing, RunRecord, RunView
from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.signals import Signal
from ordergate_contracts.models import Model
from ordergate_contracts.states import RunStatus
from ordergate_contracts.symbols import Symbol
from ordergate_contracts.values import Time
from ordergate_ledger.runs.run_lists import Search
from ordergate_runtime.lifecycle.transient_errors import TransientError

router = APIRouter(tags=["runs"])

Seconds = Annotated[float, Query(ge=0, le=300, description="Seconds to wait while it is running.")]


class Accepted(Model):
    id: str


@router.post(
    "/agents/{name}/invoke",
    response_model=RunRecord,
    openapi_extra=documented_body(Signal, "id", "agent"),
)
async def invoke_agent(
    name: str,
    request: Request,
    context: Using,
    user: Trader,
    wait: Seconds = 30,
) -> JSONResponse:
    """Send a signal. 200 once its run ends or awaits approval; 202 if the wait passes first."""
    run_operations.find_agent(context, name)
    body = await read_body(request)
    signal = Signal.read({"agent": name} | body | _id_if_absent(body))
    if signal.agent != name:
        raise BadInput(f"is '{signal.agent}', but the route names '{name}'", ("agent",))
    run_id = await run_operations.send(context, user, signal, request.headers.get("traceparent"))
    await run_operations.wait(context, run_id, wait)
    try:
        run = await run_operations.read(context, user, run_id)
    except TransientError:
        # It was accepted and may yet trade, so an error would invite a second one.
        return JSONResponse({"id": run_id, "signal_id": signal.id, "status": "running"}, 202)
    return JSONResponse(run.as_json(), 202 if run.status == "running" else 200)


@router.post("/signals", status_code=202, openapi_extra=documented_body(Signal))
async def send_signal(request: Request, context: Using, user: Trader) -> Accepted:
    """Send a signal, and get its run's id as soon as it is durable."""
    signal = Signal.read(await read_body(request))
    traceparent = request.headers.get("traceparent")
    return Accepted(id=await run_operations.send(context, user, signal, traceparent))


@router.get("/runs")
@router.get("/executions", include_in_schema=False)
async def list_runs(
    context: Using,
    user: Viewer,
    page: Paging,
    status: RunStatus | None = None,
    agent: str | None = None,
    signal_id: str | None = None,
    dry_run: bool | None = None,
    symbol: Annotated[Symbol | None, Query(description="Named by its signal or an action.")] = None,
    sender: str | None = None,
    account: str | None = None,
    since: Annotated[Time | None, Query(description="Received at or after this.")] = None,
    until: Annotated[Time | None, Query(description="Received before this.")] = None,
) -> Listing[RunView]:
    """Dry runs are left out unless `dry_run` or `signal_id` asks for them."""
    search = Search(status, agent, signal_id, dry_run, symbol, sender, account, since, until)
    return await run_operations.history(context, user, page, search)


@router.get("/runs/{run_id}")
@router.get("/executions/{run_id}", include_in_schema=False)
async def read_run(run_id: str, context: Using, user: Viewer, wait: Seconds = 0) -> RunRecord:
    """A run with its whole record."""
    await run_operations.wait(context, run_id, wait)
    return await run_operations.read(context, user, run_id)


@router.post("/runs/{run_id}/cancel")
async def cancel_run(run_id: str, context: Using, user: Trader) -> RunRecord:
    """Stop further work on a run, or cancel the orders that it still has scheduled."""
    await run_operations.cancel(context, user, run_id)
    return await run_operations.read(context, user, run_id)


def _id_if_absent(body: dict[str, object]) -> dict[str, str]:
    return {"id": uuid4().hex} if body.get("id") is None else {}
