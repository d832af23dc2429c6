"""Creates orders. Each counts against its account's limits from then on."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from psycopg.types.json import Json

from ordergate_contracts.messages.actions import Action
from ordergate_contracts.messages.orders import ApprovedAction
from ordergate_domain.events.orders import OrderAuthorized, OrderScheduled
from ordergate_domain.orders.order import Order
from ordergate_ledger.book.accounts import AccountSnapshot
from ordergate_ledger.db.database import Transaction
from ordergate_ledger.orders import orders
from ordergate_ledger.orders.orders import LockedOrder
from ordergate_runtime.observability.telemetry import traceparent


class NewOrders:
    """The orders that one transaction authorises for a locked account."""

    def __init__(self, tx: Transaction, account: AccountSnapshot, *, assume_fill: bool) -> None:
        self._tx = tx
        self._day = {"account": account.book.account, "day": account.day}
        self._assume_fill = assume_fill
        self._tally = account.orders_released
        self._released_usd = account.released_usd

    def add(
        self, order: ApprovedAction, action: Action, opening: Decimal, leaves_at: datetime | None
    ) -> None:
        """Queue an order for the relay, or schedule it. `opening` is the part that adds risk."""
        self._released_usd += opening * (action.unit_value_usd or 0)
        self._tx.update("account_days", self._day, released_usd=self._released_usd)
        self._tx.insert(
            "orders",
            order_id=order.order_id,
            run_id=order.run_id,
            **orders.message_columns(order),
            **self._valuation(action, opening),
            not_before=leaves_at or order.not_before,
            traceparent=traceparent(),
            status="scheduled" if leaves_at else "queued",
            tally=None if leaves_at else self._count(),
        )
        if leaves_at:
            scheduled = OrderScheduled(order=order, order_id=order.order_id, not_before=leaves_at)
            self._tx.record(order.run_id, scheduled)
        else:
            self._tx.record(order.run_id, OrderAuthorized(order=order))

    async def queue(
        self, scheduled: LockedOrder, order: ApprovedAction, action: Action, opening: Decimal
    ) -> None:
        """Queue a scheduled order for the relay. It now counts on this day, at this price."""
        tx = self._tx
        await tx.execute(
            """UPDATE account_days
               SET released_usd = released_usd - opening_quantity * unit_value_usd
               FROM orders WHERE order_id = %(id)s
                 AND (account_days.account, account_days.day) = (orders.account, orders.day)""",
            id=order.order_id,
        )
        await tx.execute(
            """UPDATE account_days SET released_usd = released_usd + %(usd)s
               WHERE account = %(account)s AND day = %(day)s""",
            **self._day,
            usd=opening * (action.unit_value_usd or 0),
        )
        key = {"order_id": order.order_id}
        tx.update("orders", key, **self._valuation(action, opening), tally=self._count())
        orders.apply(tx, scheduled, OrderAuthorized(order=order))

    def _valuation(self, action: Action, opening: Decimal) -> dict[str, Any]:
        return {
            "point_value_usd": action.point_value_usd,
            "unit_value_usd": action.unit_value_usd,
            "opening_quantity": opening,
            "day": self._day["day"],
            "assume_fill": self._assume_fill,
        }

    def _count(self) -> int:
        self._tally += 1
        self._tx.update("accounts", {"name": self._day["account"]}, orders_released=self._tally)
        return self._tally


async def add_stop(tx: Transaction, parent: Order) -> None:
    """The OMS or the gateway places a stop, so it becomes an order when it is first reported."""
    stop = parent.message.protective_stop()
    await tx.execute(
        """INSERT INTO orders (order_id, parent_id, side, message, status, attempts,
               opening_quantity, assume_fill, run_id, action_id, account, symbol, quantity,
               expires_at, point_value_usd, unit_value_usd, day, released_at, traceparent)
           SELECT stop_order_id, order_id, %(side)s, %(message)s, 'sent', 1,
               0, false, run_id, action_id, account, symbol, quantity,
               expires_at, point_value_usd, unit_value_usd, day, released_at, traceparent
           FROM orders WHERE order_id = %(id)s ON CONFLICT DO NOTHING""",
        id=parent.order_id,
        side=stop.side,
        message=Json(stop),
    )
