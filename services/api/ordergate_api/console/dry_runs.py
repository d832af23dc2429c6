"""Sends a dry run's signal again, for real: the one that was stored, and only once."""

from dataclasses import dataclass

from ordergate_api.context import Context
from ordergate_api.routes.runs import accept_signal, find_run
from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.messages.signals import run_id_for
from ordergate_contracts.users import includes
from ordergate_ledger.identity.users import User
from ordergate_ledger.runs import runs
from ordergate_ledger.runs.runs import Run


@dataclass(frozen=True)
class NextStep:
    dry_run: Run
    real_run_id: str | None  # if it has been run for real
    obstacle: str | None  # why it cannot be


async def next_step(context: Context, user: User, run_id: str) -> NextStep | None:
    """None unless it is a dry run that has ended, of a signal that this user sent directly."""
    async with context.ledger.session() as session:
        run = await find_run(session, user, run_id)
        is_own = run.sender == user.name and includes(user.role, "trader") and not run.mandate.via
        if not (run.dry_run and run.ended_at and is_own) or run.erased_at:
            return None
        real = await runs.find(session, run_id_for(user.name, _real_id(run)))
    return NextStep(run, real.id if real else None, _obstacle(context, run))


async def run_for_real(context: Context, user: User, run_id: str) -> str:
    if not (step := await next_step(context, user, run_id)):
        raise Problem("forbidden", "only a dry run of your own that has ended can be run for real")
    if step.real_run_id:
        return step.real_run_id
    if step.obstacle:
        raise Problem("bad_input", step.obstacle)
    changes = {"id": _real_id(step.dry_run), "dry_run": False}
    signal = step.dry_run.signal.model_copy(update=changes)
    return await accept_signal(context, user, signal, None)


def _real_id(dry_run: Run) -> str:
    return f"real-{dry_run.id}"


def _obstacle(context: Context, run: Run) -> str | None:
    if run.status != "completed":
        return "this dry run did not pass, so change the signal and try it again"
    if run.signal_masked:  # what is stored would no longer be judged for holding it
        return "personal data was taken out of this signal, so read it before you send it again"
    agent = context.process.config.current.agents.get(run.agent)
    if not agent or agent.index.active_version != run.agent_version:
        return "the agent has changed since this dry run, so try it again first"
    return None
