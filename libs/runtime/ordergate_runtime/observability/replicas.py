"""Each process says that it is alive and what it has heard. These beats are never stored."""

import time

from nats.aio.msg import Msg
from pydantic import ValidationError

from ordergate_contracts.models import Model
from ordergate_runtime.bus.client import Bus

BEAT_SUBJECT = "replicas.beat"
ROLL_CALL_SUBJECT = "replicas.roll_call"
MAKE_WAY_SUBJECT = "replicas.make_way"
BEAT_SECONDS = 2


class Replica(Model):
    id: str
    services: list[str]  # empty when it says goodbye
    heard: str  # the version of the halts that it knows of
    market_data: str | None
    llm_provider: str | None
    broker: str | None = None  # of a gateway
    config_errors: list[str]
    failing_channels: dict[str, str] = {}  # by name: why the last notification did not get through


class LiveReplicas:
    """The replicas that have been heard from lately."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._heard: dict[str, tuple[float, Replica]] = {}

    async def start(self) -> None:
        await self._bus.client.subscribe(BEAT_SUBJECT, cb=self._on_beat)
        await self._bus.client.publish(ROLL_CALL_SUBJECT)

    def alive(self) -> list[Replica]:
        oldest = time.monotonic() - 3 * BEAT_SECONDS
        self._heard = {key: beat for key, beat in self._heard.items() if beat[0] > oldest}
        return [replica for _, replica in self._heard.values() if replica.services]

    async def _on_beat(self, message: Msg) -> None:
        try:
            replica = Replica.model_validate_json(message.data)
        except ValidationError:
            return
        self._heard[replica.id] = (time.monotonic(), replica)
