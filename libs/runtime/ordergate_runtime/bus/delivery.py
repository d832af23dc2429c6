"""A message as a handler sees it, and as it travels."""

import asyncio
import json
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from nats.aio.msg import Msg

from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import parse_json, storable
from ordergate_contracts.messages.dead_letters import DeadLetter
from ordergate_contracts.models import Model
from ordergate_contracts.subjects import Subject
from ordergate_runtime.bus.streams import STREAMS
from ordergate_runtime.privacy.masking import mask, mask_text

_LARGE_BYTES = 16 * 1024
# A proposal of 500 actions can outgrow the server's largest payload, 1 MiB.
_COMPRESS_BYTES = 256 * 1024
_KEPT_CHARACTERS = 64 * 1024
_ENCODING_HEADER = "Content-Encoding"

M = TypeVar("M", bound=Model)
T = TypeVar("T")


def pack(body: bytes) -> tuple[bytes, dict[str, str]]:
    """The payload and headers for a message between our own services."""
    if len(body) < _COMPRESS_BYTES:
        return body, {}
    return zlib.compress(body, 1), {_ENCODING_HEADER: "deflate"}


def unpack(message: Msg) -> bytes:
    packed = _ENCODING_HEADER in (message.headers or {})
    return zlib.decompress(message.data) if packed else message.data


async def compute(size_bytes: int, work: Callable[[], T]) -> T:
    """Work on a large message runs in a thread, so that halts and deadlines do not wait."""
    return await asyncio.to_thread(work) if size_bytes > _LARGE_BYTES else work()


@dataclass(frozen=True)
class Delivery:
    subject: Subject
    body: bytes
    headers: Mapping[str, str]
    sequence: int
    time: datetime  # when the server stored it
    attempt: int

    @classmethod
    def of(cls, subject: Subject, message: Msg) -> "Delivery":
        body = unpack(message) if STREAMS[subject].internal else message.data
        about = message.metadata
        headers = message.headers or {}
        return cls(
            subject, body, headers, about.sequence.stream, about.timestamp, about.num_delivered
        )

    @property
    def key(self) -> str:
        """Names this message alone, even after a lost stream has started counting again."""
        return f"{self.subject}:{self.sequence}:{self.time.isoformat()}"

    @property
    def traceparent(self) -> str | None:
        return self.headers.get("traceparent")

    def read(self, model: type[M]) -> M:
        if not STREAMS[self.subject].internal:
            return model.read(parse_json(self.body))
        try:
            data = json.loads(self.body)
        except ValueError:
            raise BadInput("not valid JSON") from None
        return model.read(data)

    def dead_letter(self, cause: str) -> DeadLetter:
        try:
            # Parsed first where it can be, as an escape such as \u0040 would hide an address.
            body = json.dumps(mask(json.loads(self.body))[0], ensure_ascii=False)
        except (ValueError, RecursionError):
            body = self.body.replace(b"\0", b"").decode(errors="replace")
        return DeadLetter(
            key=self.key,
            subject=self.subject,
            cause=_kept(cause),
            body=_kept(body),
            received_at=self.time,
        )


def _kept(text: str) -> str:
    """Cut after masking, and short enough that the dead letter can itself be published."""
    masked = storable(mask_text(text)[0])
    if len(masked) <= _KEPT_CHARACTERS:
        return masked
    return f"{masked[:_KEPT_CHARACTERS]}... (cut from {len(masked):,} characters)"
