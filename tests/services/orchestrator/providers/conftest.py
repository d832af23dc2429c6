import os
from dataclasses import dataclass

import pytest

from ordergate_contracts.config.llm import Endpoint
from ordergate_orchestrator.providers.base import CallFailed, Provider
from ordergate_orchestrator.providers.registry import Providers
from tests.support.providers import CLAUDE, GPT, KEY, NEWEST_GPT, request, settings
from tests.support.stand_ins.model_server import ModelServer


@dataclass
class Caller:
    provider: Provider
    model: str

    async def __call__(self, *turns, model=None, on_progress=None, **more):
        asked = request(model or self.model, *turns, **more)
        return await self.provider.complete(asked, on_progress)

    async def failure(self, *turns, **more):
        with pytest.raises(CallFailed) as failure:
            await self(*turns, **more)
        return failure.value


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ORDERGATE_", "ANTHROPIC_", "OPENAI_", "AZURE_OPENAI_")):
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture
async def providers(server):
    urls = {"ANTHROPIC_BASE_URL": server.url, "OPENAI_BASE_URL": server.openai_url}
    providers = Providers(settings(ANTHROPIC_API_KEY=KEY, OPENAI_API_KEY=KEY, **urls))
    yield providers
    await providers.aclose()


@pytest.fixture
async def claude(providers):
    return Caller(await providers.open(Endpoint(provider="anthropic", model=CLAUDE)), CLAUDE)


@pytest.fixture
async def gpt(providers):
    return Caller(await providers.open(Endpoint(provider="openai", model=GPT)), GPT)


@pytest.fixture
def newest_gpt(gpt):
    return Caller(gpt.provider, NEWEST_GPT)


@pytest.fixture(params=[CLAUDE, GPT, NEWEST_GPT])
async def ask(request, providers):
    """Each API in turn."""
    model = request.param
    vendor = "anthropic" if model == CLAUDE else "openai"
    return Caller(await providers.open(Endpoint(provider=vendor, model=model)), model)
