"""OpenAI, Azure and any compatible server: one call to the Responses API or chat completions."""

from dataclasses import replace

import openai

from ordergate_orchestrator.providers import wire
from ordergate_orchestrator.providers.address import Address
from ordergate_orchestrator.providers.base import Json, OnProgress, Quirk, Reply, Request
from ordergate_orchestrator.providers.openai.chat_completions import read_completion
from ordergate_orchestrator.providers.openai.chat_request import chat_body
from ordergate_orchestrator.providers.openai.gpt_quirks import (
    is_strict,
    quirk_in,
    uses_responses,
)
from ordergate_orchestrator.providers.openai.responses import read_response
from ordergate_orchestrator.providers.openai.responses_request import response_body
from ordergate_orchestrator.providers.sdk import SdkProvider
from ordergate_orchestrator.providers.strict_schema import without_nulls


class Gpt(SdkProvider):
    def __init__(self, address: Address) -> None:
        super().__init__(address, openai)
        # They load on first use, which should be here and not in the event loop.
        self._completions = self._client.chat.completions.with_streaming_response
        self._responses = self._client.responses.with_streaming_response

    _quirk_in = staticmethod(quirk_in)

    def _body(self, request: Request, quirks: set[Quirk], streams: bool) -> Json:
        if uses_responses(request.model, quirks):
            return response_body(request, self._address, streams, quirks)
        return chat_body(request, self._address.vendor, streams, quirks)

    async def _call(self, request: Request, body: Json, on_progress: OnProgress | None) -> Reply:
        in_chat = "messages" in body
        api = self._completions if in_chat else self._responses
        read = read_completion if in_chat else read_response
        async with api.create(**body, **self._call_options) as sent:
            with wire.reading(self._address):
                reply = await read(sent.http_response, request, self._address, on_progress)
        if reply.stop == "end" and request.schema and is_strict(body):
            return replace(reply, text=without_nulls(reply.text, request.schema))
        return reply
