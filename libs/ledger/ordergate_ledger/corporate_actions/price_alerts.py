"""Alerts follow a split or a change of symbol. They belong to no account, so once for them all."""

from datetime import datetime

from psycopg.types.json import Json

from ordergate_domain.book.jumps import RECENT
from ordergate_domain.events.alerts import AlertRestated
from ordergate_domain.orders.restatements import Change
from ordergate_ledger.corporate_actions.working_orders import Affected
from ordergate_ledger.db.database import Transaction


async def restate(
    tx: Transaction, affected: Affected, change: Change, priced_from: datetime | None
) -> None:
    """They are locked. RSI is no price, so its threshold stays."""
    cause = {"account": affected.account, "entry": change.entry_id, "why": change.why}
    rows = await tx.rows(
        """UPDATE alerts SET symbol = %(to_symbol)s, restated_by = %(cause)s,
               priced_from = coalesce(%(priced_from)s, priced_from),
               threshold = CASE WHEN indicator = 'rsi' THEN threshold
                                ELSE trim_scale(round(threshold * %(old)s / %(new)s, 8)) END
           WHERE status = 'active' AND symbol = %(symbol)s
             AND coalesce(market_time, created_at) < coalesce(%(before)s::timestamptz, 'infinity')
             AND CASE WHEN %(restated_by)s::text IS NULL
                 THEN (restated_by ->> 'account' <> %(account)s AND restated_by ->> 'why' = %(why)s
                       AND priced_from > %(lately)s) IS NOT TRUE
                 ELSE (restated_by ->> 'account', restated_by ->> 'entry')
                      = (%(account)s, %(restated_by)s) END
           RETURNING id""",
        **vars(affected),
        **vars(change.ratio),
        to_symbol=change.instrument.symbol,
        cause=Json(cause),
        why=change.why,
        priced_from=priced_from,
        lately=change.time - RECENT,
    )
    for row in rows:
        tx.record(None, AlertRestated(alert_id=row["id"], why=change.why))
