"""Users' price and indicator alerts. Firing one locks its row first, so it fires once."""

from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.models import Model
from ordergate_contracts.values import Number, Time, grouped
from ordergate_domain.events.alerts import AlertFired
from ordergate_ledger.db.database import Session, Transaction
from ordergate_ledger.db.paging import Page, read_page
from ordergate_ledger.notifications import notifications
from ordergate_ledger.notifications.notifications import AlertNotice

MAX_ACTIVE = 50  # for each user

Condition = Literal["above", "below"]
AlertStatus = Literal["active", "fired"]

_WATCHING = """status = 'active' AND symbol = %(symbol)s
    AND indicator IS NOT DISTINCT FROM %(indicator)s AND period IS NOT DISTINCT FROM %(period)s"""
_MET = "CASE condition WHEN 'above' THEN %(value)s > threshold ELSE %(value)s < threshold END"


class AlertSource(NamedTuple):
    """What an alert watches: a symbol's price, or an indicator of its daily bars."""

    symbol: str
    indicator: str | None
    period: int | None

    def __str__(self) -> str:
        if not self.indicator:
            return self.symbol
        period = f"({self.period})" if self.period else ""
        name, _, line = self.indicator.partition("_")
        name = f"Bollinger {line} band" if name == "bollinger" else f"{name.upper()} {line}".strip()
        return f"{name}{period} of {self.symbol}"

    def when(self, condition: Condition, threshold: Decimal) -> str:
        return f"{self} is {condition} {grouped(threshold)}"


class NewAlert(Model):
    id: str
    user: str
    run_id: str  # the run that asked for it
    conversation: str | None
    symbol: str
    indicator: str | None
    period: int | None
    condition: Condition
    threshold: Number
    agent: str | None  # gets a signal when it fires
    message: str | None  # for that agent
    max_cost_usd: Number  # of that signal's run

    @property
    def gauge(self) -> AlertSource:
        return AlertSource(self.symbol, self.indicator, self.period)

    @property
    def when(self) -> str:
        return self.gauge.when(self.condition, self.threshold)


class Alert(NewAlert):
    created_at: Time
    status: AlertStatus
    problem: str | None  # why it cannot be checked just now
    fired_at: Time | None
    news: str | None  # one line: what was seen, and what became of the signal
    signal_run_id: str | None
    signal_refusal: str | None
    unread: bool  # it has fired, and its user has yet to dismiss the news


class Watch(NamedTuple):
    """All the active alerts on one gauge."""

    gauge: AlertSource
    lowest_above: Decimal | None
    highest_below: Decimal | None
    problems: list[str | None]

    def is_met_by(self, value: Decimal) -> bool:
        above, below = self.lowest_above, self.highest_below
        return (above is not None and value > above) or (below is not None and value < below)


async def require_room(session: Session, user: str) -> None:
    sql = """SELECT count(*) FROM alerts WHERE "user" = %(user)s AND status = 'active'"""
    if await session.value(sql, user=user) >= MAX_ACTIVE:
        raise BadInput(f"{user} has {MAX_ACTIVE} active alerts, which is the limit; delete one")


async def add(tx: Transaction, alert: NewAlert) -> None:
    await tx.execute("SELECT FROM users WHERE name = %(user)s FOR NO KEY UPDATE", user=alert.user)
    await require_room(tx, alert.user)
    await tx.execute(
        """INSERT INTO alerts (id, "user", run_id, conversation, symbol, indicator, period,
               condition, threshold, agent, message, max_cost_usd, market_time)
           VALUES (%(id)s, %(user)s, %(run_id)s, %(conversation)s, %(symbol)s, %(indicator)s,
               %(period)s, %(condition)s, %(threshold)s, %(agent)s, %(message)s,
               %(max_cost_usd)s, %(now)s)""",
        now=tx.market_time(),
        **dict(alert),
    )


async def own_active(session: Session, user: str, alert_id: str) -> Alert:
    """In a transaction, it cannot fire until that ends."""
    row = await session.row(
        'SELECT * FROM alerts WHERE id = %(id)s AND "user" = %(user)s FOR NO KEY UPDATE',
        id=alert_id,
        user=user,
    )
    if not row:
        raise Problem("not_found", f"{user} has no such alert; it may have been deleted")
    if row["status"] != "active":
        raise Problem("already_ended", "that alert has already fired")
    return Alert.model_validate(row)


async def still_active(session: Session, user: str, alert_ids: list[str]) -> list[Alert]:
    """As `own_active`, but one that has fired or gone meanwhile does not hold up the rest."""
    rows = await session.rows(
        """SELECT * FROM alerts WHERE id = ANY(%(ids)s) AND "user" = %(user)s AND status = 'active'
           ORDER BY seq FOR NO KEY UPDATE""",
        ids=alert_ids,
        user=user,
    )
    if not rows:
        raise Problem("already_ended", "there is nothing to delete: each has fired or is gone")
    return [Alert.model_validate(row) for row in rows]


async def change(tx: Transaction, locked: Alert) -> None:
    await tx.execute(
        """UPDATE alerts SET condition = %(condition)s, threshold = %(threshold)s,
                             max_cost_usd = %(max_cost_usd)s, market_time = %(now)s
           WHERE id = %(id)s""",
        now=tx.market_time(),
        **dict(locked),
    )


async def delete(tx: Transaction, locked: list[Alert]) -> None:
    await tx.execute("DELETE FROM alerts WHERE id = ANY(%(ids)s)", ids=[each.id for each in locked])


async def unread(session: Session, user: str) -> list[Alert]:
    """The first to fire of those whose news a user has yet to dismiss, oldest first."""
    rows = await session.rows(
        'SELECT * FROM alerts WHERE "user" = %(user)s AND unread ORDER BY fired_at LIMIT %(most)s',
        user=user,
        most=MAX_ACTIVE,
    )
    return [Alert.model_validate(row) for row in rows]


async def dismiss(session: Session, user: str, alert_ids: list[str]) -> None:
    await session.execute(
        'UPDATE alerts SET unread = false WHERE id = ANY(%(ids)s) AND "user" = %(user)s',
        ids=alert_ids,
        user=user,
    )


async def listed(
    session: Session, page: Page, user: str, status: AlertStatus | None
) -> tuple[list[Alert], str | None]:
    rows, cursor = await read_page(session, "alerts", page, user=user, status=status)
    return [Alert.model_validate(row) for row in rows], cursor


async def fired_in(session: Session, conversation: str) -> list[Alert]:
    """The last 100 to fire of those that were made in a conversation, oldest first."""
    rows = await session.rows(
        """SELECT * FROM alerts WHERE conversation = %(id)s AND status = 'fired'
           ORDER BY fired_at DESC LIMIT 100""",
        id=conversation,
    )
    return [Alert.model_validate(row) for row in reversed(rows)]


async def watches(session: Session) -> list[Watch]:
    rows = await session.rows(
        """SELECT symbol, indicator, period, array_agg(DISTINCT problem) AS problems,
                  min(threshold) FILTER (WHERE condition = 'above') AS above,
                  max(threshold) FILTER (WHERE condition = 'below') AS below
           FROM alerts WHERE status = 'active' GROUP BY symbol, indicator, period"""
    )
    return [
        Watch(
            AlertSource(r["symbol"], r["indicator"], r["period"]),
            r["above"],
            r["below"],
            r["problems"],
        )
        for r in rows
    ]


async def set_problem(session: Session, gauge: AlertSource, problem: str | None) -> None:
    await session.execute(
        f"""UPDATE alerts SET problem = %(problem)s WHERE id IN (
                SELECT id FROM alerts WHERE {_WATCHING} FOR NO KEY UPDATE SKIP LOCKED)""",
        problem=problem,
        **gauge._asdict(),
    )


async def met_by(
    session: Session,
    gauge: AlertSource,
    value: Decimal,
    time: datetime,
    seen_at: datetime,
    limit: int,
) -> list[Alert]:
    rows = await session.rows(
        f"""SELECT * FROM alerts WHERE {_WATCHING} AND {_MET} AND created_at <= %(at)s
              AND (priced_from IS NULL OR priced_from <= %(time)s)
            ORDER BY seq LIMIT %(limit)s""",
        value=value,
        at=seen_at,
        time=time,
        limit=limit,
        **gauge._asdict(),
    )
    return [Alert.model_validate(row) for row in rows]


async def lock_unchanged(tx: Transaction, seen: Alert) -> bool:
    """False if it has fired, changed or gone since it was read."""
    return bool(
        await tx.execute(
            """SELECT FROM alerts
               WHERE id = %(id)s AND status = 'active' AND condition = %(condition)s
                 AND threshold = %(threshold)s AND max_cost_usd = %(max_cost_usd)s
               FOR NO KEY UPDATE""",
            **dict(seen),
        )
    )


async def fire(tx: Transaction, notice: AlertNotice) -> None:
    """For an alert that is locked."""
    await tx.execute(
        """UPDATE alerts
           SET status = 'fired', fired_at = clock_timestamp(), problem = NULL, news = %(news)s,
               signal_run_id = %(run)s, signal_refusal = %(refusal)s, unread = true
           WHERE id = %(id)s""",
        id=notice.alert_id,
        news=". ".join([notice.headline, *notice.details()]),
        run=notice.signal_run_id,
        refusal=notice.signal_refusal,
    )
    tx.record(None, AlertFired(**notice.model_dump(exclude={"kind"})))
    notifications.queue(tx, notice)
