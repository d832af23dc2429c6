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

# A stream wraps each token in some hundreds of bytes.
MAX_BODY_BYTES = 32 * 1024 * 1024
# The error codes with which OpenAI or Azure declines what was asked.
DECLINED = ("content_filter", "invalid_prompt", "bio_policy", "misalignment_policy_violation")


class Unusable(Exception):
    """A 200 that is not an answer. It says what came instead."""


class Interrupted(Exception):
    """The answer began and did not end. It holds the server's own error, if there was one."""


def is_stream(response: httpx2.Response) -> bool:
    return response.headers.get("content-type", "").startswith("text/event-stream")


async def read_json(response: httpx2.Response) -> Any:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        _require_within_limit(len(body))
    if not body.strip():
        raise Unusable("an empty body")
    return json.loads(body)


async def read_events(response: httpx2.Response) -> AsyncIterator[Any]:
    """The JSON of each server-sent event."""
    size = 0
    async for event in httpx2.EventSource(response, max_event_size=MAX_BODY_BYTES):
        _require_within_limit(size := size + len(event.data))
        if event.data.strip() not in ("", "[DONE]"):
            yield event.json()


def _require_within_limit(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise Unusable(f"more than {MAX_BODY_BYTES // 2**20} MB")


@contextlib.contextmanager
def reading(address: Address, *sdk_breaks: type[Exception]) -> Iterator[None]:
    """Turns whatever goes wrong after a 200 into CallFailed."""
    breaks: tuple[type[Exception], ...] = (Interrupted, httpx2.RequestError, *sdk_breaks)
    try:
        yield
    except httpx2.SSEError:
        detail = f"{address.label} answered with more than {MAX_BODY_BYTES // 2**20} MB at once"
        raise CallFailed(Reason.MODEL_ERROR, detail, maybe_billed=True) from None
    except breaks as error:
        cause = _quoted_cause(address, str(error.__cause__ or error))
        detail = f"{address.label} broke off its answer{cause}"
        raise CallFailed(
            Reason.MODEL_UNAVAILABLE, detail, retryable=True, maybe_billed=True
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
        f"could not reach {address.label}{_quoted_cause(address, str(cause) or str(error))}",
        retryable=True,
        maybe_billed=not isinstance(cause, never_sent),
    )


def refused(address: Address, response: httpx2.Response, body: object) -> CallFailed:
    status = response.status_code
    detail = f"{address.label} answered {status}{_quoted_cause(address, error_message(body))}"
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
        retryable=busy and code != "insufficient_quota",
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


def _quoted_cause(address: Address, message: str) -> str:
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
