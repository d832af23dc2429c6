"""What is always in sight: the halt, and the pulse that keeps pages live."""

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from ordergate_api.console.pages import go_to
from ordergate_api.console.visits import Administering, Approving, Form, Viewing
from ordergate_api.routes.control import impose_halt
from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.halts import Halt
from ordergate_contracts.messages.refusals import Problem
from ordergate_ledger.audit import events
from ordergate_ledger.halts import halts

router = APIRouter()


@router.get("/pulse")
async def pulse(visit: Viewing) -> Response:
    """How far the record has got, and the database's time, which countdowns must follow."""
    async with visit.context.ledger.session() as session:
        latest, now = await events.latest(session), await session.now()
    return JSONResponse({"latest": latest, "now": now.timestamp() * 1000})


@router.post("/halt")
async def halt(visit: Approving) -> Response:
    answer = await impose_halt(visit.context, visit.user, _read_halt(visit.form))
    if answer.warning:
        raise Problem("bad_input", answer.warning, done=True)
    return go_to(visit.form.text("back"))


@router.post("/resume")
async def resume(visit: Administering) -> Response:
    asked = Halt.read({"halted": False, "halt_id": visit.form.text("halt_id")})
    await halts.change(visit.context.ledger, asked, visit.user.name)
    return go_to(visit.form.text("back"))


def _read_halt(form: Form) -> Halt:
    kind, _, name = form.text("scope").partition(" ")
    scope = {kind: name or form.text("symbol")} if kind else None
    fields = {"reason": form.text("reason") or None, "mode": form.text("mode") or "halt"}
    try:
        return Halt.read({"halted": True, "scope": scope} | fields)
    except BadInput as fault:
        raise BadInput(fault.cause, fault.path[-1:]) from None
