"""Makes, bounds and repairs the streams and their durable consumers. Nothing else does."""

import asyncio
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import uuid4

import structlog
from nats.aio.client import Client
from nats.js import JetStreamContext
from nats.js.api import (
    AckPolicy,
    ConsumerConfig,
    DeliverPolicy,
    DiscardPolicy,
    RetentionPolicy,
    StreamConfig,
    StreamInfo,
)
from nats.js.errors import APIError, NotFoundError
from tenacity import (
    retry,
    retry_if_exception_type,
    stop_after_attempt,
)

from ordergate_contracts.errors import BadInput
from ordergate_contracts.subjects import Subject
from ordergate_runtime.bus.streams import STREAMS, Stream
from ordergate_runtime.config.settings import MAX_ORDER_LIFETIME_SECONDS, Settings

log = structlog.get_logger()

_LONGEST_ORDER_LIFETIME = timedelta(seconds=MAX_ORDER_LIFETIME_SECONDS)
_TIMEOUT_SECONDS = 5  # a cluster waits four for a server that has gone
# An older server can take a message that overfills a refusing stream, and drop the oldest.
_FIRST_SAFE_BYTES_VERSION = (2, 11)
_ATTEMPTS = 2 + max(len(stream.durables) for stream in STREAMS.values())
_NO_CLUSTER = 10074
_NO_ROOM = 10047


async def incomplete_streams(js: JetStreamContext) -> list[str]:
    """Those that are missing, or short of a consumer."""
    listed = await _listed(js)
    return [
        stream.name
        for stream in STREAMS.values()
        if stream.name not in listed
        or listed[stream.name].state.consumer_count < len(stream.durables)
    ]


class Provisioner:
    """Sets each stream up once. After that it only makes what is missing."""

    def __init__(self, client: Client, settings: Settings) -> None:
        self._client = client
        self._js = client.jetstream(timeout=_TIMEOUT_SECONDS)
        self._settings = settings
        self._to_configure = set(STREAMS)
        self._consumer_counts: dict[Subject, int] = {}
        self._oldest: dict[str, int | None] = {}  # by queue: its first message, at the last look

    async def run_once(self) -> None:
        """One request, while all is well."""
        listed = await _listed(self._js)
        work = (self._provide(subject, listed) for subject in STREAMS)
        errors = [error for error in await asyncio.gather(*work, return_exceptions=True) if error]
        if errors:
            raise next((error for error in errors if isinstance(error, BadInput)), errors[0])

    # A replica can make the stream, or a durable, between our look and our request.
    @retry(
        retry=retry_if_exception_type(APIError), stop=stop_after_attempt(_ATTEMPTS), reraise=True
    )
    async def _provide(self, subject: Subject, listed: dict[str | None, StreamInfo]) -> None:
        stream = STREAMS[subject]
        try:
            # Taken out of the listing, so that the next attempt asks the server.
            about = listed.pop(stream.name, None) or await self._find_or_make(subject)
            if stream.queue and await self._delete_skipping_consumer(stream, about):
                about = await self._js.stream_info(stream.name)
            # First, as a consumer that is changed while its stream gains copies gets none.
            await self._provide_durables(subject, about)
            if subject in self._to_configure and await self._apply_settings(stream, about):
                self._to_configure.discard(subject)
        except APIError as error:
            if error.err_code == _NO_CLUSTER:
                raise self._no_cluster() from None
            if error.err_code == _NO_ROOM:
                raise BadInput(
                    f"NATS has no room for the stream {stream.name}: the streams reserve "
                    "up to 432 MiB. Free some disk and restart it, or raise its max_file_store"
                ) from None
            raise

    async def _find_or_make(self, subject: Subject) -> StreamInfo:
        stream = STREAMS[subject]
        try:
            # A listing leaves out a stream that is electing its leader.
            return await self._js.stream_info(stream.name)
        except NotFoundError:
            window, server = stream.duplicate_window_seconds, self._client.connected_server_version
            can_bound_bytes = (
                not stream.refuses or (server.major, server.minor) >= _FIRST_SAFE_BYTES_VERSION
            )
            config = StreamConfig(
                name=stream.name,
                description=f"ordergate {uuid4().hex}",
                subjects=[subject.value],
                retention=RetentionPolicy.WORK_QUEUE if stream.queue else RetentionPolicy.LIMITS,
                discard=DiscardPolicy.NEW if stream.refuses else DiscardPolicy.OLD,
                max_msgs=stream.max_messages or self._settings.max_backlog,
                max_bytes=stream.max_bytes if can_bound_bytes else -1,
                max_age=stream.max_age_seconds,
                duplicate_window=min(window, stream.max_age_seconds or window),
                num_replicas=self._settings.stream_replicas,
            )
            return await self._js.add_stream(config)

    async def _delete_skipping_consumer(self, stream: Stream, about: StreamInfo) -> bool:
        """A server that is killed as a queue empties can number its messages from 1 again.

        The consumer then takes the new ones for handled, and never delivers them.
        """
        oldest = about.state.first_seq if about.state.messages else None
        before, self._oldest[stream.name] = self._oldest.get(stream.name), oldest
        if not oldest or oldest != before:
            return False
        (durable,) = stream.durables
        try:
            handled = (await self._js.consumer_info(stream.name, durable)).ack_floor
        except NotFoundError:
            return False
        if not handled or handled.stream_seq < oldest:
            return False
        state = (await self._js.stream_info(stream.name)).state  # it may only just have gone
        if not state.messages or state.first_seq != oldest:
            return False
        log.warning("a consumer skips waiting messages, and is made again", stream=stream.name)
        return await self._js.delete_consumer(stream.name, durable)

    async def _apply_settings(self, stream: Stream, about: StreamInfo) -> bool:
        """False while a backlog holds too much for its bound. Other bounds are the operator's."""
        config, limit = about.config, self._settings.max_backlog
        wanted = config.evolve(num_replicas=self._replicas(about))
        if stream.is_backlog:
            # The server drops what is over a lowered bound, and more may arrive meanwhile.
            room = 2 * about.state.messages
            if config.max_msgs and 0 < config.max_msgs < room:
                room = config.max_msgs
            wanted.max_msgs = max(limit, room)
        if wanted != config:
            await self._js.update_stream(wanted)
        return not stream.is_backlog or wanted.max_msgs == limit

    def _replicas(self, about: StreamInfo) -> int | None:
        """A process that was not given the setting must not take a cluster's copies away."""
        if "stream_replicas" not in self._settings.model_fields_set:
            return about.config.num_replicas
        # A lone NATS 2.9 would agree to any number.
        if self._settings.stream_replicas > 1 and not (about.cluster and about.cluster.name):
            raise self._no_cluster()
        return self._settings.stream_replicas

    async def _provide_durables(self, subject: Subject, about: StreamInfo) -> None:
        stream, count = STREAMS[subject], about.state.consumer_count
        is_first = subject in self._to_configure
        wanted: dict[str, Any] = {"ack_wait": self._settings.ack_wait_seconds}
        if stream.is_backlog:
            wanted["max_ack_pending"] = -1  # its readers look through all of it, to be fair
        # Someone else's consumer can make up the number, so any change is looked into.
        if not is_first and count == len(stream.durables) == self._consumer_counts[subject]:
            return
        for durable in stream.durables:
            try:
                config = (await self._js.consumer_info(stream.name, durable)).config
                if not is_first or config == config.evolve(**wanted):
                    continue
            except NotFoundError:
                config = ConsumerConfig(durable_name=durable, ack_policy=AckPolicy.EXPLICIT)
                count += 1
                if about.state.messages and not stream.queue:
                    # Someone deleted it. What is older was handled long ago, or has expired.
                    config.deliver_policy = DeliverPolicy.BY_START_TIME
                    config.opt_start_time = datetime.now(UTC) - _LONGEST_ORDER_LIFETIME
            await self._js.add_consumer(stream.name, config.evolve(**wanted))
        self._consumer_counts[subject] = count

    def _no_cluster(self) -> BadInput:
        return BadInput(
            f"ORDERGATE_STREAM_REPLICAS is {self._settings.stream_replicas}, "
            "but this NATS server is not part of a cluster; set it to 1"
        )


async def _listed(js: JetStreamContext) -> dict[str | None, StreamInfo]:
    return {about.config.name: about for about in await js.streams_info()}
