"""Cancels the working orders that a halt covers. Protective stops are kept."""

from ordergate_contracts.codes import Reason
from ordergate_contracts.messages.halts import HaltRecord
from ordergate_ledger.db.database import Transaction
from ordergate_ledger.orders import cancels
from ordergate_ledger.orders.cancels import Cancels
from ordergate_ledger.orders.orders import WORKING


async def for_halt(tx: Transaction, halt: HaltRecord) -> Cancels:
    rows = await tx.rows(
        f"""SELECT order_id, account, symbol, message ->> 'agent' AS agent,
                   message ->> 'position_effect' AS effect, message -> 'related' AS related
            FROM orders WHERE {WORKING} AND parent_id IS NULL"""
    )
    covered = [
        row["order_id"]
        for row in rows
        if halt.covers(
            row["account"], row["agent"], row["symbol"], row["effect"], row["related"] or ()
        )
    ]
    return await cancels.request(tx, covered, Reason.KILL_SWITCH_ACTIVATED, halt.by, halt.reason)
