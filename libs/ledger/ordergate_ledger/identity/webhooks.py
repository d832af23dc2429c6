"""Webhooks: secrets that send signals to one agent for their creator. Only hashes are kept.

A webhook's row is locked after the halt lock and before any run.
"""

from datetime import datetime, timedelta
from uuid import uuid4

from psycopg.types.json import Json
from pydantic import Field

from ordergate_contracts.codes import Reason
from ordergate_contracts.messages.refusals import Refusal
from ordergate_contracts.models import Model
from ordergate_contracts.values import Time
from ordergate_domain.events.identity import WebhookAdded, WebhookRevoked
from ordergate_ledger.db.database import Session, Transaction
from ordergate_ledger.db.paging import Page, read_page
from ordergate_ledger.halts import halts
from ordergate_ledger.identity.users import hashed
from ordergate_ledger.runs import endings
from ordergate_ledger.runs.runs import RunHead

# Longer than all of TradingView's resends take, and shorter than a one-minute bar.
RESEND_WINDOW = timedelta(seconds=45)

_COLUMNS = """*, revoked_at IS NULL AND EXISTS (
    SELECT FROM users WHERE users.token_hash = webhooks.token_hash AND users.revoked_at IS NULL
) AS active"""


class Webhook(Model):
    seq: int = Field(exclude=True)
    name: str
    agent: str
    creator: str
    active: bool  # neither it nor its creator's token has been revoked
    created_at: Time
    revoked_at: Time | None
    last_used_at: Time | None
    last_refusal: str | None


class Receipt(Model):
    """What a body was answered: a run, or a refusal."""

    run_id: str | None = None
    refusal: Refusal | None = None


def new_signal_id(name: str) -> str:
    return _signal_prefix(name) + uuid4().hex[:16]


def _signal_prefix(name: str) -> str:
    return f"tradingview/{name}/"


async def add(tx: Transaction, name: str, agent: str, creator: str, secret: str) -> Webhook | None:
    """None if the name is in use."""
    row = await tx.row(
        f"""INSERT INTO webhooks (name, agent, creator, token_hash, secret_hash)
            SELECT %(name)s, %(agent)s, name, token_hash, %(hash)s
            FROM users WHERE name = %(creator)s
            ON CONFLICT DO NOTHING RETURNING {_COLUMNS}""",
        name=name,
        agent=agent,
        creator=creator,
        hash=hashed(secret),
    )
    if row:
        tx.record(None, WebhookAdded(name=name, agent=agent), creator)
    return Webhook.model_validate(row) if row else None


async def listed(
    session: Session, page: Page, creator: str | None
) -> tuple[list[Webhook], str | None]:
    table = f"(SELECT {_COLUMNS} FROM webhooks) AS webhooks"
    rows, cursor = await read_page(session, table, page, creator=creator)
    return [Webhook.model_validate(row) for row in rows], cursor


async def authenticate(session: Session, secret: str) -> Webhook | None:
    sql = f"SELECT {_COLUMNS} FROM webhooks WHERE secret_hash = %(hash)s"
    row = await session.row(sql, hash=hashed(secret))
    return Webhook.model_validate(row) if row and row["active"] else None


async def lock(tx: Transaction, webhook: Webhook) -> bool:
    """Take its messages one at a time, on all replicas. False if it is no longer active."""
    await halts.lock_shared(tx)
    sql = f"SELECT {_COLUMNS} FROM webhooks WHERE seq = %(seq)s FOR NO KEY UPDATE"
    return Webhook.model_validate(await tx.row(sql, seq=webhook.seq)).active


async def earlier_receipt(
    tx: Transaction, webhook: Webhook, body_hash: str, seen_at: datetime
) -> Receipt | None:
    """The window runs from a body's latest arrival, so it has no edge for a resend to cross."""
    row = await tx.row(
        """UPDATE webhook_receipts SET seen_at = greatest(seen_at, %(at)s)
           WHERE webhook = %(seq)s AND body_hash = %(hash)s AND seen_at > %(since)s RETURNING *""",
        seq=webhook.seq,
        hash=body_hash,
        at=seen_at,
        since=seen_at - RESEND_WINDOW,
    )
    return Receipt.model_validate(row) if row else None


async def keep_receipt(
    tx: Transaction, webhook: Webhook, body_hash: str, seen_at: datetime, receipt: Receipt
) -> None:
    # Twice the window, as a resend that came before this message may still await the lock.
    await tx.execute(
        """DELETE FROM webhook_receipts
           WHERE webhook = %(seq)s AND (body_hash = %(hash)s OR seen_at < %(old)s)""",
        seq=webhook.seq,
        hash=body_hash,
        old=seen_at - 2 * RESEND_WINDOW,
    )
    await tx.execute(
        "INSERT INTO webhook_receipts VALUES (%(seq)s, %(hash)s, %(at)s, %(run)s, %(refusal)s)",
        seq=webhook.seq,
        hash=body_hash,
        at=seen_at,
        run=receipt.run_id,
        refusal=receipt.refusal and Json(receipt.refusal),
    )


async def note_use(session: Session, webhook: Webhook, refusal: str | None) -> None:
    await session.execute(
        """UPDATE webhooks SET last_used_at = clock_timestamp(), last_refusal = %(refusal)s
           WHERE seq = %(seq)s""",
        seq=webhook.seq,
        refusal=refusal,
    )


async def revoke(
    tx: Transaction, name: str, creator: str | None, actor: str
) -> tuple[Webhook, int] | None:
    """End a webhook, if it is that creator's, and cancel its live runs. Gives their number."""
    await halts.lock_shared(tx)
    row = await tx.row(
        f"""UPDATE webhooks SET revoked_at = clock_timestamp()
            WHERE name = %(name)s AND revoked_at IS NULL
              AND creator = coalesce(%(creator)s, creator)
            RETURNING {_COLUMNS}""",
        name=name,
        creator=creator,
    )
    if not row:
        return None
    tx.record(None, WebhookRevoked(name=name), actor)
    live = await tx.rows(
        f"""SELECT {", ".join(RunHead.model_fields)} FROM runs
            WHERE status IN ('running', 'awaiting_approval') AND mandate ->> 'via' = 'webhook'
              AND starts_with(signal_id, %(prefix)s) FOR NO KEY UPDATE""",
        prefix=_signal_prefix(name),
    )
    heads = [RunHead.model_validate(each) for each in live]
    detail = f"{actor} revoked the webhook {name}"
    await endings.end_all(tx, heads, Reason.CANCELLED_BY_SENDER, detail, actor)
    return Webhook.model_validate(row), len(heads)
