"""The protective stops that the gateway keeps, or an OMS owes. The account's lock guards them."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from ordergate_contracts.messages.orders import ApprovedAction
from ordergate_contracts.values import Number
from ordergate_domain.orders.order import Order
from ordergate_ledger.db.database import Session, Transaction
from ordergate_ledger.orders import intents, orders
from ordergate_ledger.orders.intents import Intent
from ordergate_ledger.orders.orders import WORKING


@dataclass(frozen=True)
class Stop:
    id: str
    parent: Order
    given_up: Number
    is_unwanted: bool
    placements: list[Intent]  # oldest first; only the last can be live

    @cached_property
    def terms(self) -> ApprovedAction:
        return self.parent.message.protective_stop()

    @property
    def filled(self) -> Decimal:
        return sum((each.filled_quantity for each in self.placements), Decimal(0))

    @property
    def remaining(self) -> Decimal:
        if self.is_unwanted:
            return Decimal(0)
        return max(self.parent.filled_quantity - self.filled - self.given_up, Decimal(0))

    @property
    def live(self) -> Intent | None:
        return next((each for each in self.placements if each.state != "ended"), None)


async def watch(tx: Transaction, parent: Order) -> None:
    await tx.execute(
        "INSERT INTO stops VALUES (%(stop)s, %(id)s, %(account)s) ON CONFLICT DO NOTHING",
        stop=parent.message.stop_order_id,
        id=parent.order_id,
        account=parent.message.account,
    )


async def expect_reports(tx: Transaction, parent_ids: list[str]) -> None:
    """At an order's first fill: unless the gateway sent it, an own OMS now places its stop."""
    await tx.execute(
        """INSERT INTO unreported_stops SELECT order_id, account, symbol FROM orders AS parent
           WHERE order_id = ANY(%(ids)s)
             AND NOT EXISTS (SELECT FROM intents WHERE client_id = parent.order_id)
             AND NOT EXISTS (SELECT FROM orders WHERE order_id = parent.stop_order_id)
           ON CONFLICT DO NOTHING""",
        ids=parent_ids,
    )


async def symbols(session: Session, account: str) -> list[str]:
    rows = await session.rows(
        """SELECT DISTINCT symbol FROM stops JOIN orders USING (order_id)
           WHERE stops.account = %(account)s""",
        account=account,
    )
    return [row["symbol"] for row in rows]


async def may_sell(session: Session, account: str) -> dict[str, Decimal]:
    """By symbol, what its protective stops are for, whoever holds them or has yet to place them."""
    rows = await session.rows(
        f"""SELECT symbol, sum(quantity) AS quantity FROM (
                SELECT symbol, quantity - filled_quantity AS quantity FROM orders
                WHERE account = %(account)s AND {WORKING} AND parent_id IS NOT NULL
                  AND side = 'sell'
                UNION ALL
                SELECT symbol, filled_quantity FROM orders AS parent
                WHERE side = 'buy' AND order_id IN (
                    SELECT order_id FROM stops WHERE account = %(account)s
                    UNION ALL SELECT order_id FROM unreported_stops WHERE account = %(account)s)
                  AND NOT EXISTS (SELECT FROM orders WHERE order_id = parent.stop_order_id)
            ) AS each GROUP BY symbol""",
        account=account,
    )
    return {row["symbol"]: row["quantity"] for row in rows}


async def are_at_rest(session: Session, account: str, symbol: str) -> bool:
    """Whether each stop waits at the broker at its full size, with nothing else going on.

    It is so nearly all the time, and finding it out takes one statement and no lock.
    """
    return bool(
        await session.value(
            f"""WITH these AS (
                    SELECT filled_quantity - given_up AS covered, (
                        SELECT (ticket ->> 'quantity')::numeric
                        FROM intents JOIN orders AS child USING (order_id)
                        WHERE order_id = stops.stop_order_id AND state = 'placed'
                          AND intents.restatement IS NULL
                          AND child.status = 'accepted' AND child.cancel_requested_at IS NULL
                    ) AS placed
                    FROM stops JOIN orders USING (order_id)
                    WHERE stops.account = %(account)s AND symbol = %(symbol)s
                )
                SELECT NOT EXISTS (SELECT FROM these) OR NOT EXISTS (
                    SELECT FROM these WHERE placed IS DISTINCT FROM covered
                    UNION ALL
                    SELECT FROM orders WHERE account = %(account)s AND {WORKING}
                      AND symbol = %(symbol)s AND attempts > 0 AND parent_id IS NULL)""",
            account=account,
            symbol=symbol,
        )
    )


async def of_symbol(session: Session, account: str, symbol: str) -> list[Stop]:
    """Newest first."""
    rows = await session.rows(
        f"""SELECT parent.*, given_up, EXISTS (
                SELECT FROM orders WHERE order_id = stops.stop_order_id AND (
                    cancel_requested_at IS NOT NULL OR NOT {WORKING} AND status <> 'filled')
            ) AS is_unwanted
            FROM stops JOIN orders AS parent USING (order_id)
            WHERE stops.account = %(account)s AND symbol = %(symbol)s ORDER BY seq DESC""",
        account=account,
        symbol=symbol,
    )
    placed = await intents.of_orders(session, [row["stop_order_id"] for row in rows])
    return [
        Stop(
            row["stop_order_id"],
            Order.model_validate(row),
            row["given_up"],
            row["is_unwanted"],
            placed[row["stop_order_id"]],
        )
        for row in rows
    ]


async def orders_in(session: Session, account: str, symbol: str) -> list[Order]:
    """The other orders that have left and can still trade, oldest first."""
    condition = f"""account = %(account)s AND {WORKING} AND symbol = %(symbol)s
        AND attempts > 0 AND parent_id IS NULL ORDER BY seq"""
    return await orders.where(session, condition, account=account, symbol=symbol)


async def give_up(tx: Transaction, stop: Stop, quantity: Decimal) -> None:
    await tx.execute(
        "UPDATE stops SET given_up = given_up + %(less)s WHERE stop_order_id = %(id)s",
        id=stop.id,
        less=quantity,
    )
