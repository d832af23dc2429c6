"""LangGraph's state in Postgres. It is kept for as long as a run is live, and no longer."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import Checkpoint, CheckpointTuple
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.postgres.base import BasePostgresSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from ordergate_ledger.db.database import Ledger
from ordergate_ledger.db.migrate import schema_lock

T = TypeVar("T")

# Strict: a checkpoint can name no class of its own to be loaded.
_SERIALIZER = JsonPlusSerializer(allowed_msgpack_modules=None)
_PRUNE_BATCH = 2000
_CONNECTIONS = 4


class Checkpoints(BasePostgresSaver):
    """Runs each call of the stock saver on a connection that it borrows from the ledger.

    Given a pool of its own, that saver would make one call at a time, and miss the ledger's
    handling of outages.
    """

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(serde=_SERIALIZER)
        self._ledger = ledger.share(_CONNECTIONS)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        if config["configurable"].get("starts_afresh"):
            return None
        return await self._call(lambda saver: saver.aget_tuple(config))

    async def aput(
        self, config: RunnableConfig, checkpoint: Checkpoint, *args: Any, **kwargs: Any
    ) -> RunnableConfig:
        """Only a run that waits is stored. Any other has ended, or will resume as it last did."""
        if checkpoint["channel_values"].get("status") != "awaiting_approval":
            return config
        return await self._call(lambda saver: saver.aput(config, checkpoint, *args, **kwargs))

    async def aput_writes(self, *args: Any, **kwargs: Any) -> None:
        await self._call(lambda saver: saver.aput_writes(*args, **kwargs))

    async def prune_ended(self) -> int:
        """Delete those of runs that have ended. Says how many, if more are waiting."""
        async with self._ledger.session() as session:
            ended: list[str] = await session.value(
                f"""SELECT ARRAY(
                        SELECT thread_id FROM (SELECT thread_id FROM checkpoints
                            UNION ALL SELECT thread_id FROM checkpoint_writes) AS threads
                        WHERE (SELECT ended_at FROM runs WHERE id = thread_id) IS NOT NULL
                        LIMIT {_PRUNE_BATCH})"""
            )
        await self._call(lambda saver: saver.aprune(ended, strategy="delete"))
        return len(ended) if len(ended) == _PRUNE_BATCH else 0

    async def _call(self, call: Callable[[AsyncPostgresSaver], Awaitable[T]]) -> T:
        async with self._ledger.session() as session:
            saver = AsyncPostgresSaver(session.connection, serde=_SERIALIZER)
            return await session.watched(call(saver))


async def set_up_checkpoints(url: str) -> None:
    async with schema_lock(url) as connection:
        await AsyncPostgresSaver(connection, serde=_SERIALIZER).setup()
