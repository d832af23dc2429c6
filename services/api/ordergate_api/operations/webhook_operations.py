"""Adding and revoking webhooks, and taking their messages."""

import asyncio
import hmac
import secrets
from contextlib import suppress
from datetime import datetime

from ordergate_api.context import Context
from ordergate_api.integrations.tradingview import read_alert
from ordergate_api.operations.run_operations import find_agent
from ordergate_api.views.run_views import Listing
from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import storable
from ordergate_contracts.messages.refusals import Problem, Refusal
from ordergate_contracts.messages.signals import Mandate, Received
from ordergate_contracts.models import Model, StrictModel
from ordergate_contracts.values import Name
from ordergate_ledger.db.database import Transaction
from ordergate_ledger.db.paging import Page
from ordergate_ledger.identity import rights, webhooks
from ordergate_ledger.identity.users import User
from ordergate_ledger.identity.webhooks import Receipt, Webhook
from ordergate_ledger.runs.admission import admit
from ordergate_runtime.lifecycle.transient_errors import TransientError
from ordergate_runtime.observability.telemetry import span
from ordergate_runtime.privacy.ingress import receive
from ordergate_runtime.privacy.masking import mask_text

_UNKNOWN = "this webhook is unknown or has been revoked"


class NewWebhook(StrictModel):
    name: Name
    agent: Name


class AddedWebhook(Webhook):
    url: str


class RevokedWebhook(Webhook):
    cancelled_runs: int


class Taken(Model):
    id: str  # the run's
    repeat: bool


async def add(context: Context, user: User, wanted: NewWebhook) -> AddedWebhook:
    agent = find_agent(context, wanted.agent)
    if mask_text(wanted.name)[1]:
        raise BadInput("must not hold a secret or personal data", ("name",))
    # In a token's shape, which logs and signals are masked for.
    secret = f"og_{secrets.token_urlsafe(32)}"
    async with context.ledger.transaction() as tx:
        await rights.require(tx, user.name, agent.name, ())
        if not (webhook := await webhooks.add(tx, wanted.name, agent.name, user.name, secret)):
            detail = f"the webhook {wanted.name} exists; to replace its secret, revoke it first"
            raise Problem("already_exists", detail)
    url = f"{context.process.settings.public_url}/tradingview/{secret}"
    return AddedWebhook(**dict(webhook), url=url)


async def listed(context: Context, user: User, page: Page) -> Listing[Webhook]:
    async with context.ledger.session() as session:
        items, cursor = await webhooks.listed(session, page, _only_of(user))
    return Listing(items=items, next=cursor)


async def revoke(context: Context, user: User, name: str) -> RevokedWebhook:
    async with context.ledger.transaction() as tx:
        revoked = await webhooks.revoke(tx, name, _only_of(user), user.name)
    if not revoked:
        # The name is not repeated, as it may be a secret that was pasted in its place.
        raise Problem("not_found", f"{user.name} has no webhook of that name left to revoke")
    return RevokedWebhook(**dict(revoked[0]), cancelled_runs=revoked[1])


def _only_of(user: User) -> str | None:
    return None if user.role == "admin" else user.name


async def take(context: Context, secret: str, body: bytes) -> Taken:
    """Make a message durable as a signal. A resend gets the first answer, even a refusal."""
    async with context.ledger.session() as session:
        webhook = await webhooks.authenticate(session, secret)
        now = await session.now()
    if not webhook:
        raise Problem("unauthenticated", _UNKNOWN)
    try:
        return await _take(context, webhook, secret, body, now)
    except (BadInput, Problem) as refusal:
        # TradingView does not show our answer, so its user reads the cause in the list.
        with suppress(TransientError):
            async with context.ledger.session() as session:
                await webhooks.note_use(session, webhook, mask_text(storable(str(refusal)))[0])
        raise


async def _take(
    context: Context, webhook: Webhook, secret: str, body: bytes, now: datetime
) -> Taken:
    agent = find_agent(context, webhook.agent)
    signal_id = webhooks.new_signal_id(webhook.name)
    # Keyed by what the ledger does not have, as a receipt can outlive its signal's text.
    body_hash = hmac.new(secret.encode(), body, "sha256").hexdigest()

    def read() -> Received:
        signal = read_alert(body, secret, signal_id, agent.name)
        return receive(signal, webhook.creator, agent, now, Mandate(via="webhook"))

    received = await asyncio.to_thread(read)
    async with context.for_signals.transaction() as tx:
        if not await webhooks.lock(tx, webhook):
            raise Problem("unauthenticated", _UNKNOWN)
        earlier = await webhooks.earlier_receipt(tx, webhook, body_hash, now)
        receipt = earlier or await _admit(context, tx, received)
        if not earlier:
            await webhooks.keep_receipt(tx, webhook, body_hash, now, receipt)
        await webhooks.note_use(tx, webhook, None)
    if receipt.refusal:
        raise Problem(receipt.refusal.code, receipt.refusal.detail)
    return Taken(id=receipt.run_id, repeat=earlier is not None)


async def _admit(context: Context, tx: Transaction, received: Received) -> Receipt:
    """Under a savepoint, so that a refusal undoes the run and can still be remembered."""
    try:
        with span("api.accept", None, received.run_id):
            async with tx.attempt():
                run = await admit(tx, received, context.process.settings)
    except Problem as problem:
        if problem.code in ("rate_limited", "backlog_full"):
            raise  # its answer invites another try, which must then be heard
        return Receipt(refusal=Refusal(code=problem.code, detail=str(problem)))
    return Receipt(run_id=run.id)
