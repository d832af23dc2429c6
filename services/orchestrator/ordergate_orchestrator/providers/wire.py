"""What the vendors' HTTP has in common: bodies, event streams, and how a call fails."""

import contextlib
import json
import math
from collections.abc import AsyncIterator, Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from ordergate_contracts.codes import Reason
from ordergate_contracts.json_text import storable
from ordergate_orchestrator.providers.address import Address
from ordergate_orchestrator.providers.base import CallFailed

# A model may think for minutes in silence. The planner has the deadline.
TIMEOUT = httpx2.Timeout(None, connect=10)
# A stream wraps each token in some hundreds of bytes.
MAX_BODY_BYTES = 32 * 1024 * 1024
# The SDKs want a key even for a server that does not.
NO_KEY = "none"
# The error codes with which OpenAI or Azure declines what was asked.
DECLINED = ("content_filter", "invalid_prompt", "bio_policy", "misalignment_policy_violation")


class Unusable(Exception):
    """A 200 that is not an answer. It says what came instead."""


class Interrupted(Exception):
    """The answer began and did not end. It holds the server's own error, if there was one."""


def is_stream(response: httpx2.Response) -> bool:
    return "event-stream" in response.headers.get("content-type", "")


async def read_json(response: httpx2.Response) -> Any:
    body = b"".join([chunk async for chunk in _chunks(response)])
    if not body.strip():
        raise Unusable("an empty body")
    return json.loads(body)


async def read_events(response: httpx2.Response) -> AsyncIterator[Any]:
    """Each event's JSON. httpx's own lines would also split at a U+2028 in the model's text."""
    rest = b""
    data: list[bytes] = []
    async for chunk in _chunks(response):
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                data.append(line[5:].strip())
            elif not line.strip():
                event, data = b"\n".join(data), []
                if event not in (b"", b"[DONE]"):
                    yield json.loads(event)


async def _chunks(response: httpx2.Response) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in response.aiter_bytes():
        if (size := size + len(chunk)) > MAX_BODY_BYTES:
            raise Unusable(f"more than {MAX_BODY_BYTES // 2**20} MB")
        yield chunk


@contextlib.contextmanager
def reading(address: Address, *sdk_breaks: type[Exception]) -> Iterator[None]:
    """Turns whatever goes wrong after a 200 into CallFailed."""
    breaks: tuple[type[Exception], ...] = (Interrupted, httpx2.RequestError, *sdk_breaks)
    try:
        yield
    except breaks as error:
        detail = (
            f"{address.label} broke off its answer{_said(address, str(error.__cause__ or error))}"
        )
        raise CallFailed(
            Reason.MODEL_UNAVAILABLE, detail, passing=True, maybe_billed=True
        ) from None
    except (Unusable, ValueError, RecursionError) as error:
        found = error if isinstance(error, Unusable) else "a body that is not a message"
        raise CallFailed(
            Reason.MODEL_ERROR, f"{address.label} answered with {found}", maybe_billed=True
        ) from None


def unreachable(address: Address, error: Exception) -> CallFailed:
    cause = error.__cause__ or error
    never_sent = httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.UnsupportedProtocol
    return CallFailed(
        Reason.MODEL_UNAVAILABLE,
        f"could not reach {address.label}{_said(address, str(cause) or str(error))}",
        passing=True,
        maybe_billed=not isinstance(cause, never_sent),
    )


def refused(address: Address, response: httpx2.Response, body: object) -> CallFailed:
    status = response.status_code
    detail = f"{address.label} answered {status}{_said(address, error_message(body))}"
    if fix := {
        401: f"check {address.key_variable}",
        403: f"check what {address.key_variable} may use",
        404: "check llm.model, ORDERGATE_LLM_MODEL and the address",
    }.get(status):
        detail += f"; {fix}"
    code = body.get("code") if isinstance(body, dict) else None
    if code in DECLINED:
        return CallFailed(Reason.MODEL_REFUSED, detail)
    busy = status in (408, 409, 429) or status >= 500
    return CallFailed(
        Reason.MODEL_UNAVAILABLE if busy else Reason.MODEL_ERROR,
        detail,
        passing=busy and code != "insufficient_quota",
        retry_after_seconds=_retry_after_seconds(response.headers),
        # A gateway that gave up waiting has not stopped the model behind it.
        maybe_billed=status == 504,
    )


def error_message(body: object) -> str:
    """The words of an error, wherever the server put them."""
    if not isinstance(body, dict):
        return ""
    inner = body.get("message") or body.get("error") or body.get("detail")
    if isinstance(inner, list):
        return json.dumps(inner)
    return inner if isinstance(inner, str) else error_message(inner)


def _said(address: Address, message: str) -> str:
    # A proxy or the HTTP library may repeat the header that it refused.
    if address.key:
        message = message.replace(address.key, "[API key]")
    # A long message is left out rather than cut, as half of a secret would escape masking.
    return f": {storable(message)}" if 0 < len(message) <= 500 else ""


def _retry_after_seconds(headers: httpx2.Headers) -> float | None:
    for name, scale in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(ValueError):
            seconds = float(headers.get(name, "")) * scale
            if math.isfinite(seconds) and seconds >= 0:
                return seconds
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        wait = parsedate_to_datetime(headers.get("retry-after", "")) - datetime.now(UTC)
        return max(wait.total_seconds(), 0)
    return None
