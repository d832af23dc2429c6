"""LangGraph's state in Postgres. It is kept for as long as a run is live, and no longer."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from ordergate_ledger.db.database import Ledger
from ordergate_ledger.db.migrate import schema_lock
from ordergate_runtime.concurrency.batches import Batches

# Strict: a checkpoint can name no class of its own to be loaded.
_SERIALIZER = JsonPlusSerializer(allowed_msgpack_modules=None)
_VERSIONS = InMemorySaver()  # numbers them as the Postgres saver does
_PRUNE_BATCH = 2000
_draft: ContextVar["Draft"] = ContextVar("draft")


class Draft:
    """One run's checkpoint while its graph is at work, which so holds no connection."""

    def __init__(self, stored: CheckpointTuple | None = None) -> None:
        self.stored = stored
        self.changes: list[Callable[[AsyncPostgresSaver], Awaitable[object]]] = []

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = _draft.set(self)
        try:
            yield
        finally:
            _draft.reset(token)


class DraftSaver(BaseCheckpointSaver[str]):
    """Reads and writes the draft that is in use."""

    def __init__(self) -> None:
        super().__init__(serde=_SERIALIZER)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return _draft.get().stored

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        _draft.get().changes.append(
            lambda saver: saver.aput(config, checkpoint, metadata, new_versions)
        )
        return {"configurable": {**config["configurable"], "checkpoint_id": checkpoint["id"]}}

    async def aput_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        _draft.get().changes.append(
            lambda saver: saver.aput_writes(config, writes, task_id, task_path)
        )

    def get_next_version(self, current: str | None, channel: None) -> str:
        return _VERSIONS.get_next_version(current, channel)


class Checkpoints:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._reading = Batches(self._read_all)
        self._storing = Batches(self._store_all)

    async def read(self, run_id: str) -> Draft:
        return await self._reading.do(run_id)

    async def store(self, draft: Draft) -> None:
        await self._storing.do(draft)

    async def prune(self) -> int:
        """Delete those of runs that have ended. Says how many, if more are waiting."""
        async with self._ledger.session() as session:
            count: int = await session.value(
                f"""WITH ended AS (
                        SELECT ARRAY(SELECT thread_id FROM checkpoints WHERE (
                            SELECT ended_at FROM runs WHERE id = thread_id) IS NOT NULL
                            LIMIT {_PRUNE_BATCH}) AS ids),
                    a AS (DELETE FROM checkpoints USING ended WHERE thread_id = ANY(ids)),
                    b AS (DELETE FROM checkpoint_blobs USING ended WHERE thread_id = ANY(ids)),
                    c AS (DELETE FROM checkpoint_writes USING ended WHERE thread_id = ANY(ids))
                    SELECT cardinality(ids) FROM ended"""
            )
        return count if count == _PRUNE_BATCH else 0

    async def _read_all(self, run_ids: list[str]) -> list[Draft]:
        async with self._ledger.session() as session:
            read = AsyncPostgresSaver(session.connection, serde=_SERIALIZER).aget_tuple
            return [
                Draft(await session.watched(read({"configurable": {"thread_id": each}})))
                for each in run_ids
            ]

    async def _store_all(self, drafts: list[Draft]) -> list[None]:
        async with self._ledger.transaction() as tx:
            await tx.begin()
            saver = AsyncPostgresSaver(tx.connection, serde=_SERIALIZER)
            for draft in drafts:
                for change in draft.changes:
                    await tx.watched(change(saver))
        return [None] * len(drafts)


async def set_up_checkpoints(url: str) -> None:
    async with schema_lock(url) as connection:
        await AsyncPostgresSaver(connection, serde=_SERIALIZER).setup()
