"""OpenAI, Azure and any compatible server: one call to the Responses API or chat completions."""

from dataclasses import replace
from typing import Any

import httpx2
import openai
import structlog

from ordergate_contracts.json_text import digest
from ordergate_orchestrator.providers import wire
from ordergate_orchestrator.providers.address import Address
from ordergate_orchestrator.providers.base import OnProgress, Reply, Request
from ordergate_orchestrator.providers.openai.chat_completions import read_completion
from ordergate_orchestrator.providers.openai.chat_request import chat_body
from ordergate_orchestrator.providers.openai.gpt_quirks import (
    Json,
    Quirk,
    is_strict,
    quirk_in,
    uses_responses,
)
from ordergate_orchestrator.providers.openai.responses import read_response
from ordergate_orchestrator.providers.openai.responses_request import response_body
from ordergate_orchestrator.providers.strict_schema import without_nulls

log = structlog.get_logger()


class Gpt:
    def __init__(self, address: Address) -> None:
        self._address = address
        key = address.key or wire.NO_KEY
        self._client = openai.AsyncOpenAI(api_key=key, base_url=address.url, max_retries=0)
        self._headers: dict[str, Any] = dict.fromkeys(address.withheld_headers(), openai.omit)
        if self._headers:
            self._headers["Authorization"] = f"Bearer {key}"
        # They load on first use, which should be here and not in the event loop.
        self._completions = self._client.chat.completions.with_streaming_response
        self._responses = self._client.responses.with_streaming_response
        self._quirks: dict[tuple[str, str], set[Quirk]] = {}

    async def aclose(self) -> None:
        await self._client.close()

    async def complete(self, request: Request, on_progress: OnProgress | None = None) -> Reply:
        # By schema too, so that one agent's cannot cost the others their structured output.
        learned = self._quirks.setdefault((request.model, digest(request.schema)), set())
        quirks, streams = set(learned), on_progress is not None
        # A refused request costs nothing, and each round adds one of the few quirks.
        while True:
            if uses_responses(request.model, quirks):
                body = response_body(request, self._address, streams, quirks)
            else:
                body = chat_body(request, self._address.vendor, streams, quirks)
            try:
                reply = await self._call(request, body, on_progress)
            except openai.APIStatusError as error:
                quirk = quirk_in(error.status_code, wire.error_message(error.body), body, quirks)
                if quirk is None or quirk in quirks:
                    raise wire.refused(self._address, error.response, error.body) from None
                quirks.add(quirk)
            except (openai.OpenAIError, httpx2.RequestError) as error:
                raise wire.unreachable(self._address, error) from None
            else:
                for quirk in quirks - learned:
                    log.info("adapted to a model", model=request.model, quirk=quirk.name.lower())
                learned |= quirks
                return reply

    async def _call(self, request: Request, body: Json, on_progress: OnProgress | None) -> Reply:
        in_chat = "messages" in body
        api = self._completions if in_chat else self._responses
        read = read_completion if in_chat else read_response
        async with api.create(**body, extra_headers=self._headers, timeout=wire.TIMEOUT) as sent:
            with wire.reading(self._address):
                reply = await read(sent.http_response, request, self._address, on_progress)
        if reply.stop == "end" and request.schema and is_strict(body):
            return replace(reply, text=without_nulls(reply.text, request.schema))
        return reply
