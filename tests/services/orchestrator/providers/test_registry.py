import logging

import pytest

from ordergate_contracts.config.llm import Endpoint, Llm
from ordergate_contracts.errors import BadInput
from ordergate_orchestrator.providers.base import CallFailed
from ordergate_orchestrator.providers.registry import Providers
from ordergate_runtime.config.settings import load_settings
from tests.support.providers import CLAUDE, KEY, NEWEST_GPT, request, settings
from tests.support.stand_ins.model_server import Reply

LOCAL = "http://127.0.0.1:11434/v1"
PRICE = {"input": 1, "output": 2}


async def call(given, **llm):
    providers = Providers(settings(**given))
    try:
        endpoint = providers.endpoint_for(Llm.read(llm))
        return await (await providers.open(endpoint)).complete(request(endpoint.model))
    finally:
        await providers.aclose()


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ({}, None),
        ({"ANTHROPIC_API_KEY": " "}, None),
        ({"ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY}, "anthropic"),
        ({"OPENAI_API_KEY": KEY}, "openai"),
        ({"OPENAI_BASE_URL": LOCAL}, "openai"),
        ({"AZURE_OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": LOCAL}, "azure"),
        ({"ANTHROPIC_API_KEY": KEY, "llm_provider": "mock"}, "rules"),
    ],
)
def test_auto_follows_the_setting_and_then_the_key(given, name):
    providers = Providers(settings(**given))

    assert providers.name_for(Llm()) == name
    assert providers.name_for(Llm(provider="external")) == "external"


@pytest.mark.parametrize(
    ("given", "llm", "model", "priced"),
    [
        ({"ANTHROPIC_API_KEY": KEY}, {}, CLAUDE, True),
        ({"ANTHROPIC_API_KEY": KEY}, {"model": "gpt-4.1"}, CLAUDE, False),
        ({"ANTHROPIC_API_KEY": KEY, "llm_model": "claude-opus-4-7"}, {}, "claude-opus-4-7", False),
        ({"OPENAI_API_KEY": KEY}, {}, "gpt-5.4", False),
        ({"OPENAI_API_KEY": KEY}, {"model": "gpt-4.1"}, "gpt-4.1", True),
        ({"OPENAI_API_KEY": KEY}, {"provider": "openai"}, "gpt-5.4", False),
        ({}, {"provider": "openai", "base_url": LOCAL}, CLAUDE, True),
    ],
)
def test_an_agents_price_stays_with_the_model_that_it_names(given, llm, model, priced):
    endpoint = Providers(settings(**given)).endpoint_for(Llm.read(llm | {"price": PRICE}))

    assert (endpoint.model, endpoint.price is not None) == (model, priced)


@pytest.mark.parametrize(
    ("given", "llm", "fix"),
    [
        ({}, {}, "ORDERGATE_LLM_PROVIDER=rules"),
        ({}, {"provider": "anthropic"}, "set ANTHROPIC_API_KEY"),
        ({"llm_provider": "openai"}, {}, "set OPENAI_API_KEY"),
        ({"OPENAI_BASE_URL": LOCAL}, {}, "set ORDERGATE_LLM_MODEL"),
        ({"AZURE_OPENAI_API_KEY": KEY}, {}, "set AZURE_OPENAI_ENDPOINT"),
        ({"AZURE_OPENAI_ENDPOINT": LOCAL}, {"provider": "azure"}, "set AZURE_OPENAI_API_KEY"),
        ({"AZURE_OPENAI_API_KEY": KEY}, {"provider": "azure", "base_url": LOCAL}, "LLM_KEYS"),
        ({"OPENAI_API_KEY": f"{KEY}\nmore"}, {}, "OPENAI_API_KEY holds a character"),
    ],
)
async def test_a_missing_setting_is_named_before_any_call(given, llm, fix):
    providers = Providers(settings(**given))

    with pytest.raises(CallFailed) as failure:
        await providers.open(providers.endpoint_for(Llm.read(llm)))

    assert fix in failure.value.detail
    assert KEY not in failure.value.detail


@pytest.mark.parametrize(
    ("vendor", "model"), [("anthropic", CLAUDE), ("openai", CLAUDE), ("openai", NEWEST_GPT)]
)
async def test_an_address_in_an_agents_file_gets_only_the_key_that_was_tied_to_it(
    server, monkeypatch, caplog, vendor, model
):
    caplog.set_level(logging.DEBUG)
    for name in ("API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID"):
        monkeypatch.setenv(f"{vendor.upper()}_{name}", KEY)
    monkeypatch.setenv(f"{vendor.upper()}_CUSTOM_HEADERS", f"X-Proxy: {KEY}\nauthorization: {KEY}")
    server.always(Reply(text="Hi"))
    llm = {"provider": vendor, "model": model, "base_url": server.url}

    await call({"llm_keys": f"{server.url}/other={KEY}"}, **llm)
    await call({"llm_keys": f"{server.url}/=its-own=key"}, **llm)
    await call({f"{vendor.upper()}_BASE_URL": server.url}, **llm)

    untied, tied, operators = (sent.headers for sent in server.requests)
    assert KEY not in str([untied, tied])
    assert tied["authorization"] == "Bearer its-own=key"
    assert operators["x-proxy"] == KEY
    assert "its-own" not in caplog.text


async def test_azure_is_called_at_its_v1_path_however_the_endpoint_is_written(server):
    server.always(Reply(text="Hi"))
    for path in ("", "/openai/v1/"):
        azure = {"AZURE_OPENAI_API_KEY": KEY, "AZURE_OPENAI_ENDPOINT": server.url + path}

        reply = await call(azure, model="my-deployment")

        sent = server.requests[-1]
        assert sent.path == "/openai/v1/chat/completions"
        assert sent.headers["authorization"] == f"Bearer {KEY}"
        assert (reply.tokens.provider, reply.tokens.model) == ("azure", "my-deployment")


async def test_models_at_one_address_share_a_client(providers):
    await providers.warm_up()
    one, other = (Endpoint(provider="anthropic", model=name) for name in "ab")

    assert await providers.open(one) is await providers.open(other)


def test_a_bad_address_is_refused_by_name_and_not_repeated(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for llm, cause in (
        ({"base_url": LOCAL}, "base_url: needs a provider"),
        ({"provider": "openai", "base_url": f"http://me:{KEY}@host"}, "base_url: must be an addr"),
    ):
        with pytest.raises(BadInput, match=cause):
            Llm.read(llm)
    for name in ("ORDERGATE_LLM_KEYS", "OPENAI_BASE_URL"):
        with monkeypatch.context() as patch:
            patch.setenv(name, KEY)
            with pytest.raises(BadInput, match=f"^{name}: ") as refusal:
                load_settings()
        assert KEY not in str(refusal.value)


@pytest.mark.parametrize("on_progress", [None, lambda *_: None])
@pytest.mark.parametrize(
    ("vendor", "said"),
    [("anthropic", ("msg_loopback", "end_turn")), ("openai", ("chatcmpl-loopback", "stop"))],
)
async def test_a_reply_has_the_servers_own_id_and_finish_reason(server, vendor, said, on_progress):
    server.always(Reply(text="Hi"))
    providers = Providers(settings())
    provider = await providers.open(Endpoint(provider=vendor, model=CLAUDE, base_url=server.url))
    reply = await provider.complete(request(CLAUDE), on_progress)
    await providers.aclose()

    assert (reply.metadata.id, reply.metadata.finish_reason) == said
