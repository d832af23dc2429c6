"""The kill switch and the system's health."""

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from ordergate_api.http.requests import (
    Admin,
    Approver,
    Paging,
    Using,
    Viewer,
    documented_body,
    read_body,
)
from ordergate_api.operations import control_operations
from ordergate_api.operations.control_operations import Halted, Status
from ordergate_api.views import visibility
from ordergate_api.views.run_views import Listing
from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.dead_letters import DeadLetter
from ordergate_contracts.messages.halts import ControlState, Halt, unreadable_halt
from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.models import Model
from ordergate_domain.book.opening_balances import AccountOpening
from ordergate_ledger.db.paging import read_page
from ordergate_runtime.observability.monitor import METRICS_MEDIA_TYPE

router = APIRouter(tags=["control"])


class Health(Model):
    status: str = "ok"


@router.get("/health")
async def health() -> Health:
    """The process is alive."""
    return Health()


@router.get("/ready")
async def ready(context: Using) -> Health:
    """Postgres answers, NATS has the consumers, and the process is not stopping."""
    if cause := await context.monitor.why_not_ready():
        raise Problem("unavailable", cause)
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(context: Using, user: Viewer) -> PlainTextResponse:
    """The desk's figures and this process's, in Prometheus's text format."""
    visibility.require_whole_desk(user, "the metrics")
    return PlainTextResponse(await context.monitor.scrape(), media_type=METRICS_MEDIA_TYPE)


@router.get("/control/status")
async def read_status(context: Using, user: Viewer) -> Status:
    return await control_operations.status(context, user)


@router.get("/openings")
async def list_openings(context: Using, user: Viewer) -> Listing[AccountOpening]:
    """The cash and positions that each account opened with."""
    accounts = visibility.config_for(context, user).accounts
    async with context.ledger.session() as session:
        return Listing(items=await context.openings.of(session, accounts))


@router.post("/control/halt", openapi_extra=documented_body(Halt, "halted"))
async def halt(request: Request, context: Using, user: Approver) -> Halted:
    """Halt a scope, or everything. It works with NATS down. A broken body halts everything."""
    warning = None
    try:
        asked = await _read(request, halted=True)
    except (BadInput, Problem) as fault:
        asked = unreadable_halt(fault)
        warning = f"everything is halted, but the body could not be read: {fault}"
    return await control_operations.halt(context, user, asked, warning)


@router.post("/control/resume", openapi_extra=documented_body(Halt, "halted"))
async def resume(request: Request, context: Using, user: Admin) -> ControlState:
    """Lift one halt, by its id or its scope. Nothing that it covered until now is released."""
    return await control_operations.resume(context, user, await _read(request, halted=False))


@router.get("/dead-letters")
async def list_dead_letters(context: Using, user: Viewer, page: Paging) -> Listing[DeadLetter]:
    visibility.require_whole_desk(user, "the dead letters")
    async with context.ledger.session() as session:
        rows, cursor = await read_page(session, "dead_letters", page)
    letters = [visibility.dead_letter_for(user, DeadLetter.model_validate(row)) for row in rows]
    return Listing(items=letters, next=cursor)


async def _read(request: Request, *, halted: bool) -> Halt:
    asked = Halt.read({"halted": halted} | await read_body(request))
    if asked.halted != halted:
        raise BadInput("says the opposite of the route", ("halted",))
    return asked
