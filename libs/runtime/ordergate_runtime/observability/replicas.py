"""Each process publishes heartbeats, with the halts that it knows of. They are never stored."""

import time

from nats.aio.msg import Msg
from pydantic import ValidationError

from ordergate_contracts.models import Model
from ordergate_runtime.bus.client import Bus

HEARTBEAT_SUBJECT = "replicas.beat"
ROLL_CALL_SUBJECT = "replicas.roll_call"
PAUSE_SUBJECT = "replicas.make_way"
HEARTBEAT_SECONDS = 2


class Replica(Model):
    id: str
    services: list[str]  # empty in its last heartbeat
    heard: str  # the version of the halts that it knows of
    market_data: str | None
    llm_provider: str | None
    broker: str | None = None  # of a gateway
    config_errors: list[str]
    failing_channels: dict[str, str] = {}  # by name: why the last notification did not get through


class LiveReplicas:
    """The replicas that have sent a heartbeat lately."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._latest: dict[str, tuple[float, Replica]] = {}

    async def start(self) -> None:
        await self._bus.client.subscribe(HEARTBEAT_SUBJECT, cb=self._on_heartbeat)
        await self._bus.client.publish(ROLL_CALL_SUBJECT)

    def alive(self) -> list[Replica]:
        oldest = time.monotonic() - 3 * HEARTBEAT_SECONDS
        self._latest = {key: beat for key, beat in self._latest.items() if beat[0] > oldest}
        return [replica for _, replica in self._latest.values() if replica.services]

    async def _on_heartbeat(self, message: Msg) -> None:
        try:
            replica = Replica.model_validate_json(message.data)
        except ValidationError:
            return
        self._latest[replica.id] = (time.monotonic(), replica)
