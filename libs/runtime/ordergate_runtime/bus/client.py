"""The connection to NATS: publish, subscribe, request and reply."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, TypeVar
from uuid import uuid4

import nats.errors
import structlog
from faststream.nats.message import NatsMessage
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import JetStreamContext
from nats.js.errors import ServiceUnavailableError

from ordergate_contracts.errors import BadInput
from ordergate_contracts.models import Model
from ordergate_contracts.subjects import Subject
from ordergate_runtime.bus.connecting import Access, refusal_in
from ordergate_runtime.bus.delivery import Delivery, compute, pack, unpack
from ordergate_runtime.bus.order_publisher import OrderPublisher
from ordergate_runtime.bus.provisioning import Provisioner, incomplete_streams
from ordergate_runtime.bus.pulling import FairPuller, Puller
from ordergate_runtime.bus.streams import STREAMS
from ordergate_runtime.config.settings import Settings
from ordergate_runtime.lifecycle.periodic_task import PeriodicTask
from ordergate_runtime.lifecycle.transient_errors import RETRYABLE, TransientError, describe
from ordergate_runtime.observability.telemetry import traceparent
from ordergate_runtime.privacy.redaction import without_passwords

log = structlog.get_logger()

PUBLISH_TIMEOUT_SECONDS = 2
_CONNECT_TIMEOUT_SECONDS = 10
_START_SECONDS = 120
_NO_JETSTREAM = (None, 10039, 10076)  # nobody answers, or it is off for the account or the server
_MAX_ATTEMPTS_AT_A_BUG = 5
_MAX_DENIALS_LOGGED = 100
_REPLY_TO_HEADER = "Ordergate-Answer-To"
_FAILURE_HEADER = "Ordergate-Failure"
_ORDERS = (Subject.APPROVED_ACTIONS, Subject.PAPER_ORDERS)

Handler = Callable[[Delivery], Awaitable[None]]
M = TypeVar("M", bound=Model)


class Bus:
    def __init__(self, url: str, settings: Settings) -> None:
        self._url = url
        self._settings = settings
        access = Access(url, settings)
        self.service = access.service  # None, if the user may act for them all
        self._broker = access.broker(
            access.urls,
            max_reconnect_attempts=-1,
            reconnect_time_wait=1,
            error_cb=self._on_error,
            disconnected_cb=self._on_disconnect,
            reconnected_cb=self._on_reconnect,
        )
        self.order_publisher = OrderPublisher(access, lambda: self.client, self._on_denial)
        self._id = uuid4().hex
        self._request_numbers = count()
        self._awaited_replies: dict[str, asyncio.Future[Msg]] = {}
        self._request_subjects: set[Subject] = set()
        self._reply_subjects: set[Subject] = set()
        self._pullers: dict[tuple[Subject, str], Puller] = {}
        self._pulling: list[asyncio.Task[None]] = []
        self._stopping = False
        self._last_error = "no answer"
        self._has_connected = False
        self._denials: list[str] = []
        self._provisioner: Provisioner | None = None
        # A deleted consumer or a lost store is silent, so they are looked for.
        self.repair = PeriodicTask("streams", 10, self._provision)

    @property
    def client(self) -> Client:
        return self._broker.connection

    @property
    def js(self) -> JetStreamContext:
        return self.client.jetstream(timeout=PUBLISH_TIMEOUT_SECONDS)

    async def connect(self) -> None:
        """Return once the streams are there."""
        try:
            async with asyncio.timeout(_CONNECT_TIMEOUT_SECONDS):
                await self._broker.connect()
        except (OSError, nats.errors.Error) as error:
            cause = refusal_in(error) or (
                f"{self._last_error}. Check ORDERGATE_NATS_URL, and that the server is running"
            )
            raise BadInput(
                f"cannot connect to NATS at {without_passwords(self._url)}: {cause}"
            ) from None
        self._has_connected = True
        # Whoever may change a stream can also feed it, so among the services only one may.
        if self.service in (None, "orchestrator"):
            self._provisioner = Provisioner(self.client, self._settings)
        try:
            await self.at_start(self._provision if self._provisioner else self.check)
        except BaseException:
            await self.stop()
            raise

    async def at_start(self, step: Callable[[], Awaitable[None]]) -> None:
        """Take a step of start-up, waiting out an election or a lack of streams."""
        deadline, logged = time.monotonic() + _START_SECONDS, ""
        while True:
            try:
                return await step()
            except RETRYABLE as error:
                cause = describe(error)
                is_alone = not self.client.discovered_servers and len(self.client.servers) == 1
                if (
                    isinstance(error, ServiceUnavailableError)
                    and error.err_code in _NO_JETSTREAM
                    and is_alone
                ):
                    raise BadInput("NATS needs JetStream turned on: start it with -js") from None
            if self._denials:
                raise BadInput(
                    f"the user in ORDERGATE_NATS_URL lacks a right ({self._denials[0]}); "
                    "deploy/nats.conf has what each service needs"
                )
            if time.monotonic() > deadline:
                raise BadInput(f"could not start within {_START_SECONDS} seconds: {cause}")
            if cause != logged:
                log.warning("waiting to start", cause=(logged := cause))
            await asyncio.sleep(0.25)

    async def start(self) -> None:
        await self._broker.start()
        for puller in self._pullers.values():
            self._pulling.append(asyncio.create_task(puller.run(self._settings.ack_wait_seconds)))

    async def finish_work(self) -> None:
        """Take no more messages, and wait for those in hand. Requests are still answered."""
        pullers = (
            each for (on, _), each in self._pullers.items() if on not in self._reply_subjects
        )
        await asyncio.gather(*(puller.finish() for puller in pullers))

    async def finish_replies(self) -> None:
        await asyncio.gather(*(puller.finish() for puller in self._pullers.values()))

    async def stop(self) -> None:
        """Whatever is unfinished is delivered again."""
        self._stopping = True
        for task in self._pulling:
            task.cancel()
        await asyncio.gather(*(puller.abandon() for puller in self._pullers.values()))
        await self.order_publisher.close()
        with suppress(*RETRYABLE):
            async with asyncio.timeout(PUBLISH_TIMEOUT_SECONDS):
                await self.client.close()

    async def check(self) -> None:
        """Raise unless every stream and durable consumer is there."""
        self._require_connection()
        if names := await incomplete_streams(self.js):
            which = f"the stream {names[0]} is" if len(names) == 1 else "the streams are"
            raise TransientError(f"NATS: {which} not set up; the orchestrator sees to that")
        await asyncio.gather(
            *(self.js.consumer_info(STREAMS[on].name, durable) for on, durable in self._pullers)
        )

    def has_denied(self, subject: str) -> bool:
        return any(f'"{subject}"'.lower() in cause.lower() for cause in self._denials)

    async def publish(
        self,
        subject: Subject,
        message: Model | bytes,
        message_id: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Return once the stream has the message. After a timeout it may still arrive."""
        broker = self.order_publisher.broker if subject in _ORDERS else self._broker
        if not broker or not broker.connection.is_connected:
            raise TransientError("NATS is not connected")
        body = message if isinstance(message, bytes) else message.model_dump_json().encode()
        body, sent = pack(body) if STREAMS[subject].internal else (body, {})
        sent["content-type"] = "application/json"
        if parent := traceparent():
            sent["traceparent"] = parent
        if message_id:
            sent["Nats-Msg-Id"] = message_id
        await broker.publish(
            body,
            subject.value,
            headers={**sent, **(headers or {})},
            stream=STREAMS[subject].name,
            timeout=PUBLISH_TIMEOUT_SECONDS,
        )

    async def request(
        self, subject: Subject, request: Model, answer: type[M], timeout_seconds: float
    ) -> M:
        """Publish a request and wait for its reply. A timeout raises TransientError."""
        answers = f"answers.{subject}.{self._id}"
        inbox = f"{answers}.{next(self._request_numbers)}"
        service = STREAMS[subject].durables[0]
        self._awaited_replies[inbox] = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(timeout_seconds):
                if subject not in self._request_subjects:
                    self._require_connection()
                    self._request_subjects.add(subject)
                    await self.client.subscribe(f"{answers}.*", cb=self._on_reply)
                await self.publish(subject, request, headers={_REPLY_TO_HEADER: inbox})
                reply = await self._awaited_replies[inbox]
        except RETRYABLE as error:
            cause = "" if type(error) is TimeoutError else f" ({describe(error)})"
            raise TransientError(f"the {service} service did not answer{cause}") from None
        finally:
            del self._awaited_replies[inbox]
        if _FAILURE_HEADER in (reply.headers or {}):
            raise TransientError(f"the {service} service could not answer: {reply.data.decode()}")
        return answer.model_validate_json(unpack(reply))

    def reply(
        self, subject: Subject, handler: Callable[[Delivery], Awaitable[Model]], workers: int
    ) -> None:
        """Reply to each request once. A sender that gets no reply sends it again."""

        async def reply(delivery: Delivery) -> None:
            inbox = delivery.headers.get(_REPLY_TO_HEADER, "")
            if not inbox.startswith(f"answers.{subject}."):
                raise BadInput("names nobody to answer")
            try:
                body, headers = pack((await handler(delivery)).model_dump_json().encode())
            except Exception as error:
                expected = isinstance(error, (BadInput, *RETRYABLE))
                if not expected:
                    log.exception("could not answer", subject=subject.value)
                cause = describe(error) if expected else type(error).__name__
                body, headers = cause.encode(), {_FAILURE_HEADER: "true"}
            await self.client.publish(inbox, body, headers=headers or None)

        self._reply_subjects.add(subject)
        self.subscribe(subject, STREAMS[subject].durables[0], reply, workers)

    def subscribe(
        self,
        subject: Subject,
        durable: str,
        handler: Handler,
        workers: int = 1,
        tag: str = "",
        lane_of: Callable[[bytes], Hashable] | None = None,
    ) -> None:
        """Handle each message at least once, sharing the work with other replicas.

        A `tag` ends the reply subject of each pull, for whoever watches those.
        With `lane_of`, the workers are shared between lanes, and a large message takes several.
        """
        stream = STREAMS[subject]
        how = (self.client, stream.name, durable, workers, partial(self._handle, subject, handler))
        puller = FairPuller(*how, lane_of, stream.internal) if lane_of else Puller(*how)
        puller.inbox += tag and f".{tag}"
        self._pullers[subject, durable] = puller

        async def undecoded(message: Any) -> Any:
            return message

        @self._broker.subscriber(puller.inbox, decoder=undecoded, no_reply=True)
        async def take(message: NatsMessage) -> None:
            await puller.take(message.raw_message)

    async def dead_letter(self, delivery: Delivery, cause: str) -> None:
        """Keep a message that can never work as a dead letter."""
        letter = await compute(len(delivery.body), lambda: delivery.dead_letter(cause))
        await self.publish(Subject.DEAD_LETTERS, letter, letter.key)
        log.warning("dead letter", subject=letter.subject, cause=letter.cause)

    async def _handle(self, subject: Subject, handler: Handler, message: Msg) -> float | None:
        """None once the message is done with, or else how soon to try it again."""
        delivery = Delivery.of(subject, message)
        retry_seconds = min(0.25 * delivery.attempt, 2)
        try:
            await handler(delivery)
        except BadInput as error:
            cause = str(error)
        except RETRYABLE as error:
            if delivery.attempt == 2:
                log.warning("will retry", subject=subject.value, cause=describe(error))
            return retry_seconds
        except Exception as error:
            log.exception("handler failed", subject=subject.value)
            # A dead letter that fails would only make another, so it is tried for ever.
            if delivery.attempt < _MAX_ATTEMPTS_AT_A_BUG or subject == Subject.DEAD_LETTERS:
                return retry_seconds
            cause = f"{type(error).__name__}: {error}"
        else:
            return None
        try:
            await self.dead_letter(delivery, cause)
        except RETRYABLE:
            return retry_seconds
        return None

    def _require_connection(self) -> None:
        if not self.client.is_connected:
            raise TransientError("NATS is not connected")

    async def _provision(self) -> None:
        if self._provisioner:
            self._require_connection()
            await self._provisioner.run_once()

    async def _on_reply(self, reply: Msg) -> None:
        if (waiting := self._awaited_replies.get(reply.subject)) and not waiting.done():
            waiting.set_result(reply)

    async def _on_error(self, error: Exception) -> None:
        is_new, self._last_error = describe(error) != self._last_error, describe(error)
        if refusal := refusal_in(error):
            if not self._has_connected:
                raise error  # ends the client's retries
            if is_new:
                log.error("cannot connect to NATS again", cause=refusal)
        await self._on_denial(error)

    async def _on_denial(self, error: Exception) -> None:
        """To its sender, a message that is denied looks like a timeout."""
        cause = describe(error).removeprefix("nats: ")
        is_new = cause not in self._denials and len(self._denials) < _MAX_DENIALS_LOGGED
        if is_new and "permissions violation" in cause.lower():
            self._denials.append(cause)
            log.error("NATS denied this user something", cause=cause)

    async def _on_disconnect(self) -> None:
        if not self._stopping:
            log.warning("lost the connection to NATS")

    async def _on_reconnect(self) -> None:
        log.info("connected to NATS again")
        self.repair.wake()
        for puller in self._pullers.values():
            puller.pull_again()
