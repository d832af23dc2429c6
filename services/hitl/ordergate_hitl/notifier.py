"""Sends what the ledger has queued. Each channel has its own task, so none waits for another."""

from collections import Counter
from collections.abc import Sequence

import structlog

from ordergate_hitl import wording
from ordergate_hitl.channels import SEND_TIMEOUT_SECONDS, Channel, reaching
from ordergate_hitl.wording import Message
from ordergate_ledger.approvals import approvals
from ordergate_ledger.db.database import Ledger, Session
from ordergate_ledger.notifications import notifications
from ordergate_ledger.notifications.notifications import (
    AlertNews,
    BreakNews,
    HaltNews,
    Notification,
    OrderNews,
    RequestNews,
)
from ordergate_ledger.orders import order_exceptions
from ordergate_ledger.runs import runs
from ordergate_ledger.runs.runs import Run
from ordergate_runtime.lifecycle.process import Process
from ordergate_runtime.observability.telemetry import span

log = structlog.get_logger()

_BATCH = 100
_LEASE_SECONDS = SEND_TIMEOUT_SECONDS + 10
_LONGEST_PAUSE_SECONDS = 60
_GIVE_UP_SECONDS = 3600


class ChannelSender:
    """Takes one channel's notifications to it, one at a time."""

    def __init__(self, channel: Channel, ledger: Ledger, public_url: str) -> None:
        self._channel = channel
        self._ledger = ledger
        self._public_url = public_url
        self._failure: str | None = None

    async def run_once(self) -> int:
        name = self._channel.name
        async with self._ledger.session() as session:
            if not (notification := await notifications.claim(session, name, _LEASE_SECONDS)):
                return 0
            news = notification.news
            run = await runs.find(session, news.run_id) if isinstance(news, RequestNews) else None
            if not (message := await self._message(session, notification, run)):
                await notifications.drop(session, notification)
                return 1
        parent, run_id = (run.traceparent, run.id) if run else (None, None)
        with span("hitl.send", parent, run_id, channel=name, news=news.kind) as current:
            if failure := await self._channel.send(message):
                current.fail("not_delivered")
            self._log_change(failure)
        async with self._ledger.session() as session:
            if failure:
                pause = min(2 ** (notification.attempts - 1), _LONGEST_PAUSE_SECONDS)
                await notifications.retry_in(session, notification, pause)
            else:
                await notifications.drop(session, notification)
            await notifications.set_failure(session, name, failure)
        return 0 if failure else 1

    async def _message(
        self, session: Session, notification: Notification, run: Run | None
    ) -> Message | None:
        """None once it is moot."""
        news = notification.news
        if isinstance(news, HaltNews):
            return wording.of_halt(news, notification.queued_at, self._public_url)
        if isinstance(news, AlertNews):
            return wording.of_alert(news, self._public_url)
        if isinstance(news, BreakNews):
            return wording.of_break(news, self._public_url)
        if isinstance(news, OrderNews):
            orders = await order_exceptions.lasting(session, news)
            return wording.of_orders(news.kind, orders, self._public_url) if orders else None
        approval = (await approvals.of_runs(session, [news.run_id]))[news.run_id]
        now = await session.now()
        if approval.status != "pending" or approval.is_overdue(now):
            return None
        if not run or not run.verdict:
            return None
        return wording.of_request(news, run, run.verdict, approval, now, self._public_url)

    def _log_change(self, failure: str | None) -> None:
        """One line for an outage, however long it lasts."""
        if failure and failure != self._failure:
            log.warning("cannot notify; will retry", channel=self._channel.name, cause=failure)
        elif self._failure and not failure:
            log.info("notifying again", channel=self._channel.name)
        self._failure = failure


async def address(ledger: Ledger, channels: Sequence[Channel]) -> int:
    """Give a batch of new notifications their channels. With none, they are dropped here."""
    async with ledger.transaction() as tx:
        batch = await notifications.take_unaddressed(tx, _BATCH)
        for notification in batch:
            news = notification.news
            owner = news.owner if isinstance(news, RequestNews | AlertNews) else None
            for channel in reaching(channels, owner):
                await notifications.address(tx, notification, channel.name)
    return len(batch)


async def review(process: Process, ledger: Ledger, channels: Sequence[Channel]) -> None:
    """Give up on what is too old, and put the channels that are failing on the beat."""
    async with ledger.session() as session:
        dropped = await notifications.drop_older(session, _GIVE_UP_SECONDS)
        names = [channel.name for channel in channels]
        process.failing_channels = await notifications.failures(session, names)
    for name, count in Counter(dropped).items():
        log.error("gave up on notifications after an hour", channel=name, count=count)
