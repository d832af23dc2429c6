"""What NATS knows: how far behind each consumer is, and who is alive."""

import asyncio
from collections import Counter

from ordergate_contracts.services import SERVICES
from ordergate_runtime.bus.client import Bus
from ordergate_runtime.bus.streams import STREAMS
from ordergate_runtime.observability.metrics import Metric
from ordergate_runtime.observability.replicas import LiveReplicas

_CONSUMERS = [(stream.name, durable) for stream in STREAMS.values() for durable in stream.durables]


async def consumers(bus: Bus) -> list[Metric]:
    asked = await asyncio.gather(*(bus.js.consumer_info(*key) for key in _CONSUMERS))
    infos = dict(zip(_CONSUMERS, asked, strict=True))
    return [
        Metric(
            "ordergate_consumer_lag",
            "Messages that a consumer has yet to be given.",
            ("stream", "consumer"),
            {key: info.num_pending or 0 for key, info in infos.items()},
        ),
        Metric(
            "ordergate_consumer_unacknowledged",
            "Messages that a consumer has been given, and has not finished with.",
            ("stream", "consumer"),
            {key: info.num_ack_pending or 0 for key, info in infos.items()},
        ),
    ]


async def replicas(roster: LiveReplicas) -> list[Metric]:
    alive = Counter(service for replica in roster.alive() for service in replica.services)
    return [
        Metric(
            "ordergate_replicas",
            "Replicas heard from on the bus in the last few seconds.",
            ("service",),
            {(service,): alive[service] for service in SERVICES},
        )
    ]
