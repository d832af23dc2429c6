"""The gateway, an OMS for paper brokers. It alone holds their credentials.

Subscribes to `approved_actions` and `orders.cancel` as the durable `oms`, and to the paper
account's own subjects. What a broker says goes straight into the ledger, so that stops and
reconciliation see orders and positions that agree.
"""

from ordergate_contracts.messages.orders import Cancel
from ordergate_contracts.subjects import Subject
from ordergate_gateway.broker_router import BrokerRouter
from ordergate_gateway.other_oms import OtherOms
from ordergate_gateway.sending import authentic, decline, send
from ordergate_ledger.db.database import Ledger
from ordergate_market.sources.base import MarketSource
from ordergate_runtime.bus.client import Handler
from ordergate_runtime.bus.delivery import Delivery
from ordergate_runtime.config.loading import RELOAD_ATTEMPTS
from ordergate_runtime.lifecycle.process import Process
from ordergate_runtime.lifecycle.transient_errors import TransientError
from ordergate_runtime.observability.telemetry import span


def attach(process: Process, ledger: Ledger, market: MarketSource) -> None:
    router, bus = BrokerRouter(process, ledger, market), process.bus

    async def on_order(delivery: Delivery) -> None:
        order = await authentic(ledger, delivery)
        account = order.message.account
        if order.assume_fill:
            return
        if process.halt_unrecorded:
            raise TransientError("a halt has been received, and is not yet in the ledger")
        parent = delivery.traceparent or order.traceparent
        with span("gateway.send", parent, order.run_id, order_id=order.order_id, account=account):
            if broker := await router.find(account):
                await send(broker, order)
                if order.message.stop_order_id or order.message.position_effect != "open":
                    router.wake(account)
            elif (
                account not in process.config.current.accounts
                and delivery.attempt < RELOAD_ATTEMPTS
            ):
                raise TransientError(f"this replica has yet to see the account {account}")
            else:
                await decline(ledger, order, "rejected", f"no broker serves the account {account}")

    async def on_cancel(_: Delivery) -> None:
        """What is to be cancelled is read from the ledger, so that it works with NATS down."""
        router.wake()

    process.keep_open(router.running())
    process.every(1, "accounts", router.open_new)
    bus.subscribe(Subject.PAPER_ORDERS, "gateway", on_order)
    bus.subscribe(Subject.PAPER_CANCELS, "gateway", on_cancel)
    if process.settings.broker != "none":
        _serve_as_oms(process, OtherOms(process, ledger), on_order, on_cancel)


def _serve_as_oms(process: Process, other: OtherOms, on_order: Handler, on_cancel: Handler) -> None:
    async def take_order(delivery: Delivery) -> None:
        await other.halt_if_seen()
        await on_order(delivery)

    async def take_cancel(delivery: Delivery) -> None:
        await on_cancel(delivery)
        if await other.may_have(delivery.read(Cancel).order_id):
            raise TransientError("the cancel is left for the other OMS, which may have that order")

    process.keep_open(other.watching())
    process.bus.subscribe(Subject.APPROVED_ACTIONS, "oms", take_order, workers=4, tag=other.tag)
    process.bus.subscribe(Subject.ORDERS_CANCEL, "oms", take_cancel)
