"""Requests to Alpaca's Market Data API, within its rate limit."""

import asyncio
import json
import re
import time
from collections import deque
from collections.abc import AsyncIterator, Mapping
from decimal import Decimal
from functools import partial
from typing import TypeVar

from pydantic import SecretStr

from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import storable
from ordergate_contracts.models import Model
from ordergate_runtime.bus.delivery import compute
from ordergate_runtime.config.settings import Settings

# Alpaca allows 200. History stops sooner, so that a busy agent cannot starve the gate of prices.
PRICE_REQUESTS_PER_MINUTE = 190
HISTORY_REQUESTS_PER_MINUTE = 100
TIMEOUT_SECONDS = 5.0
MAX_PAGES = 20

_MAX_BYTES = 16 * 1024 * 1024
_HINTS = {
    401: "check APCA_API_KEY_ID and APCA_API_SECRET_KEY",
    403: "check APCA_API_KEY_ID and APCA_API_SECRET_KEY, and that your plan has this data",
}


class Page(Model):
    next_page_token: str | None = None


M = TypeVar("M", bound=Model)
P = TypeVar("P", bound=Page)
Query = Mapping[str, str | int]


class InvalidRequest(BadInput):
    """Alpaca refused what was asked, which one bad symbol among many is enough for."""


class AlpacaApi:
    def __init__(self, settings: Settings) -> None:
        import httpx

        self.feed = settings.alpaca_feed
        self._keys = {
            "APCA-API-KEY-ID": _key("APCA_API_KEY_ID", settings.alpaca_key_id),
            "APCA-API-SECRET-KEY": _key("APCA_API_SECRET_KEY", settings.alpaca_secret_key),
        }
        url = settings.alpaca_data_url
        self._http = httpx.AsyncClient(base_url=url, headers=self._keys, timeout=None)
        self._sent: deque[float] = deque()
        self._paused_until = 0.0

    async def aclose(self) -> None:
        await self._http.aclose()

    async def get(self, path: str, query: Query, shape: type[M], *, for_price: bool = False) -> M:
        """Raises BadInput for every failure, in words that hold no key."""
        self._count(PRICE_REQUESTS_PER_MINUTE if for_price else HISTORY_REQUESTS_PER_MINUTE)
        status, headers, body = await self._fetch(path, query)
        if status == 200:
            return await compute(len(body), partial(_read, body, shape))
        if status == 429:
            self._paused_until = time.monotonic() + _pause_seconds(headers)
            raise self._paused()
        parts = (f"Alpaca answered {status}{self._message(body)}", _HINTS.get(status))
        raise (InvalidRequest if status in (400, 422) else BadInput)("; ".join(filter(None, parts)))

    async def pages(
        self, path: str, query: Query, shape: type[P], *, for_price: bool = False
    ) -> AsyncIterator[P]:
        for _ in range(MAX_PAGES):
            page = await self.get(path, query, shape, for_price=for_price)
            yield page
            if not page.next_page_token:
                return
            query = {**query, "page_token": page.next_page_token}
        raise BadInput(f"that takes over {MAX_PAGES} pages from Alpaca; ask for less")

    def _count(self, most: int) -> None:
        now = time.monotonic()
        if now < self._paused_until:
            raise self._paused()
        while self._sent and self._sent[0] <= now - 60:
            self._sent.popleft()
        if len(self._sent) >= most:
            wait = self._sent[-most] + 60 - now
            raise BadInput(f"this minute's requests to Alpaca are used up; wait {wait + 1:.0f} s")
        self._sent.append(now)

    def _paused(self) -> BadInput:
        wait = max(self._paused_until - time.monotonic(), 1)
        return BadInput(f"Alpaca answered 429, too many requests; wait {wait:.0f} s")

    async def _fetch(self, path: str, query: Query) -> tuple[int, Mapping[str, str], bytes]:
        import httpx

        body = bytearray()
        try:
            async with (
                asyncio.timeout(TIMEOUT_SECONDS),
                self._http.stream("GET", path, params=query) as response,
            ):
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > _MAX_BYTES:
                        raise BadInput(f"Alpaca's answer is over {_MAX_BYTES >> 20} MB")
        except TimeoutError:
            raise BadInput(f"Alpaca did not answer within {TIMEOUT_SECONDS:g} s") from None
        except httpx.HTTPError as error:
            raise BadInput(f"Alpaca cannot be reached ({type(error).__name__})") from None
        return response.status_code, response.headers, bytes(body)

    def _message(self, body: bytes) -> str:
        try:
            message = storable(str(json.loads(body)["message"]))
        except (ValueError, LookupError, TypeError, RecursionError):
            return ""
        for key in self._keys.values():
            message = message.replace(key, "...")
        return f" ({' '.join(message.split())[:200]})"


def _key(variable: str, secret: SecretStr | None) -> str:
    key = secret.get_secret_value().strip() if secret else ""
    if not key:
        raise BadInput(f"alpaca needs {variable}; set it in the environment or in .env")
    if not re.fullmatch(r"[!-~]+", key):
        raise BadInput(f"{variable}: holds a space or a character that no key has")
    return key


def _read(body: bytes, shape: type[M]) -> M:
    try:
        return shape.read(json.loads(body, parse_float=Decimal))
    except BadInput as error:
        raise BadInput(f"Alpaca's answer cannot be read: {error}") from None
    except (ValueError, ArithmeticError, RecursionError):
        raise BadInput("Alpaca's answer cannot be read: it is not JSON") from None


def _pause_seconds(headers: Mapping[str, str]) -> float:
    reset = headers.get("x-ratelimit-reset", "")  # a Unix time
    seconds = int(reset) - time.time() if re.fullmatch(r"[0-9]{1,12}", reset) else 5
    return min(max(seconds, 1), 60)
