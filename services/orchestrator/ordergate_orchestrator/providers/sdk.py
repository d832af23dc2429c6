"""Calls a model through its vendor's SDK, and learns what its server refuses.

The SDK sends the request, but we read the answer. The SDKs' types accept any body unchecked, and
their stream helpers complete a tool call that was cut short, which could turn 120 shares into 12.
"""

from abc import ABC, abstractmethod
from types import ModuleType
from typing import Any

import httpx2
import structlog

from ordergate_contracts.json_text import digest
from ordergate_orchestrator.providers import wire
from ordergate_orchestrator.providers.address import Address
from ordergate_orchestrator.providers.base import Json, OnProgress, Quirk, Reply, Request

log = structlog.get_logger()

# A model may think for minutes in silence. The planner has the deadline.
_TIMEOUT = httpx2.Timeout(None, connect=10)


class SdkProvider(ABC):
    def __init__(self, address: Address, sdk: ModuleType, **options: Any) -> None:
        self._address = address
        self._sdk = sdk
        key = address.key or "none"  # the SDKs want a key even for a server that does not
        self._client = sdk.AsyncClient(api_key=key, base_url=address.url, max_retries=0, **options)
        headers = dict.fromkeys(address.withheld_headers(), sdk.omit)
        if headers:
            headers["Authorization"] = f"Bearer {key}"
        self._call_options: Json = {"extra_headers": headers, "timeout": _TIMEOUT}
        self._quirks: dict[tuple[str, str], set[Quirk]] = {}

    async def aclose(self) -> None:
        await self._client.close()

    async def complete(self, request: Request, on_progress: OnProgress | None = None) -> Reply:
        # By schema too, so that one agent's cannot cost the others their structured output.
        learned = self._quirks.setdefault((request.model, digest(request.schema)), set())
        quirks = set(learned)
        # A refused request costs nothing, and each round adds one of the few quirks.
        while True:
            body = self._body(request, quirks, streams=on_progress is not None)
            try:
                reply = await self._call(request, body, on_progress)
                break
            except self._sdk.APIStatusError as error:
                complaint = wire.error_message(error.body)
                quirk = self._quirk_in(error.status_code, complaint, body, quirks)
                if quirk is None or quirk in quirks:
                    raise wire.refused(self._address, error.response, error.body) from None
                quirks.add(quirk)
            except (self._sdk.APIError, httpx2.RequestError) as error:
                raise wire.unreachable(self._address, error) from None
        for quirk in quirks - learned:
            log.info("adapted to a model", model=request.model, quirk=quirk.name.lower())
        learned |= quirks
        return reply

    @abstractmethod
    def _body(self, request: Request, quirks: set[Quirk], streams: bool) -> Json: ...

    @abstractmethod
    async def _call(
        self, request: Request, body: Json, on_progress: OnProgress | None
    ) -> Reply: ...

    @abstractmethod
    def _quirk_in(self, status: int, complaint: str, body: Json, known: set[Quirk]) -> Quirk | None:
        """What to do differently, if a server refused only a part that the call can do without."""
