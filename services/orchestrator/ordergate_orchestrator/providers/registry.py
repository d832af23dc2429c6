"""Which model an agent gets, and the client that calls it."""

import asyncio
import contextlib
import re

from ordergate_contracts.codes import Reason
from ordergate_contracts.config.llm import VENDORS, Endpoint, Llm, Vendor
from ordergate_orchestrator.providers.address import Address, address_of
from ordergate_orchestrator.providers.base import CallFailed, Provider
from ordergate_runtime.config.settings import Settings

# For an agent that names the other vendor's model.
DEFAULT_CLAUDE = "claude-sonnet-4-6"
DEFAULT_GPT = "gpt-5.4"


class Providers:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._loading: dict[Address, asyncio.Task[Provider]] = {}

    def name_for(self, llm: Llm) -> str | None:
        """Who plans for this agent. None when it wants a model and none is set up."""
        return self._settings.auto_provider() if llm.provider == "auto" else llm.provider

    def endpoint_for(self, llm: Llm) -> Endpoint:
        """Raises CallFailed, naming the fix."""
        name = self.name_for(llm)
        vendor = next((vendor for vendor in VENDORS if vendor == name), None)
        if vendor is None:
            raise CallFailed(
                Reason.MODEL_UNAVAILABLE,
                "this agent needs a model: set ANTHROPIC_API_KEY, OPENAI_API_KEY or "
                "AZURE_OPENAI_API_KEY, or ORDERGATE_LLM_PROVIDER=rules to plan without one",
            )
        model = self._settings.llm_model or self._model_at(vendor, llm)
        # The agent's price is that of the model it names, and a cheaper one would stretch a budget.
        price = llm.price if model == llm.model else None
        return Endpoint(provider=vendor, model=model, base_url=llm.base_url, price=price)

    async def open(self, endpoint: Endpoint) -> Provider:
        """Raises CallFailed, naming the setting that is missing."""
        return await self._open(self.address_of(endpoint))

    def address_of(self, endpoint: Endpoint) -> Address:
        return address_of(endpoint.provider, endpoint.base_url, self._settings)

    async def warm_up(self) -> None:
        """Load the SDK of `auto` now, so that the first signal does not wait for it."""
        vendors = self._settings.vendors()
        chosen = [vendor for vendor in vendors if vendor == self._settings.auto_provider()]
        for vendor in chosen or vendors[:1]:
            # The runs that need it will say what is missing.
            with contextlib.suppress(CallFailed):
                await self._open(address_of(vendor, None, self._settings))

    async def aclose(self) -> None:
        loading, self._loading = self._loading, {}
        for provider in await asyncio.gather(*loading.values(), return_exceptions=True):
            if not isinstance(provider, BaseException):
                await provider.aclose()

    def _model_at(self, vendor: Vendor, llm: Llm) -> str:
        if vendor == "anthropic":
            is_gpt = llm.provider == "auto" and re.match(r"gpt-|o\d", llm.model)
            return DEFAULT_CLAUDE if is_gpt else llm.model
        # A gateway may serve Claude over OpenAI's protocol, to an agent that asks for both.
        at_gateway = llm.provider == "openai" and (llm.base_url or self._settings.openai_base_url)
        if at_gateway or not llm.model.startswith("claude-"):
            return llm.model
        is_local = self._settings.openai_base_url and not self._settings.model_key("openai")
        if vendor == "openai" and is_local:
            raise CallFailed(
                Reason.MODEL_UNAVAILABLE,
                "set ORDERGATE_LLM_MODEL to a model that the server at OPENAI_BASE_URL has",
            )
        return DEFAULT_GPT

    async def _open(self, address: Address) -> Provider:
        if address not in self._loading:
            self._loading[address] = asyncio.create_task(asyncio.to_thread(_load, address))
        # Every run waits on the one task, so cancelling a run must not cancel it.
        return await asyncio.shield(self._loading[address])


def _load(address: Address) -> Provider:
    # An SDK takes seconds to import, for which the event loop would miss its heartbeats.
    import httpx2

    try:
        if address.vendor == "anthropic":
            from ordergate_orchestrator.providers.anthropic.claude import Claude

            return Claude(address)
        from ordergate_orchestrator.providers.openai.gpt import Gpt

        return Gpt(address)
    except httpx2.InvalidURL:
        raise CallFailed(
            Reason.MODEL_UNAVAILABLE, f"the address of {address.label} is not a valid URL"
        ) from None
