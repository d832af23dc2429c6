"""The public halves of the keys that have signed orders and seals."""

from typing import Literal

from ordergate_contracts.errors import BadInput
from ordergate_contracts.models import Model
from ordergate_contracts.values import Time
from ordergate_domain.events.audit import KeyAdded, KeyRetired
from ordergate_ledger.db.database import Session, Transaction
from ordergate_runtime.signing import Signer

Use = Literal["orders", "seals"]


class Key(Model):
    key_id: str
    public_key: str
    added_at: Time
    retired_at: Time | None
    signs: list[Use]  # as the service that started last holds it


async def register(tx: Transaction, signer: Signer, use: Use = "orders") -> None:
    if await tx.execute(
        "INSERT INTO signing_keys VALUES (%(id)s, %(key)s) ON CONFLICT DO NOTHING",
        id=signer.key_id,
        key=signer.public_key,
    ):
        tx.record(None, KeyAdded(key_id=signer.key_id, public_key=signer.public_key))
    if not await tx.execute(
        f"""UPDATE signing_keys SET {use}_at = clock_timestamp()
            WHERE key_id = %(id)s AND retired_at IS NULL""",
        id=signer.key_id,
    ):
        raise BadInput(
            f"the signing key {signer.key_id} has been retired; start with a new "
            "ORDERGATE_SIGNING_KEY or, if that is not set, delete signing.key in the home"
        )


async def in_use(session: Session) -> dict[str, str]:
    rows = await session.rows("SELECT * FROM signing_keys WHERE retired_at IS NULL")
    return {row["key_id"]: row["public_key"] for row in rows}


async def every(session: Session) -> list[Key]:
    """Newest first."""
    rows = await session.rows(
        """SELECT *, array_remove(ARRAY[
               CASE WHEN orders_at = max(orders_at) OVER () THEN 'orders' END,
               CASE WHEN seals_at = max(seals_at) OVER () THEN 'seals' END], NULL) AS signs
           FROM signing_keys ORDER BY added_at DESC"""
    )
    return [Key.model_validate(row) for row in rows]


async def count_unanswered(session: Session, key_id: str) -> int:
    """The orders that this key may have signed, and that no OMS has yet reported on."""
    count = await session.value(
        """SELECT count(*) FROM orders, signing_keys AS this
           WHERE key_id = %(id)s AND status = 'sent' AND attempted_at >= this.added_at
             AND this.orders_at IS NOT NULL
             AND released_at < (SELECT max(orders_at) FROM signing_keys)""",
        id=key_id,
    )
    return int(count)


async def retire(tx: Transaction, key_id: str, actor: str, reason: str | None) -> None:
    if await tx.execute(
        """UPDATE signing_keys SET retired_at = clock_timestamp()
           WHERE key_id = %(id)s AND retired_at IS NULL""",
        id=key_id,
    ):
        tx.record(None, KeyRetired(key_id=key_id, reason=reason), actor)
