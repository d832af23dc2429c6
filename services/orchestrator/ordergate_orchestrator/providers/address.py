"""Where a model is called, and with which key. A key goes only where the operator sent it."""

import os
from dataclasses import dataclass, field

from ordergate_contracts.codes import Reason
from ordergate_contracts.config.llm import Vendor
from ordergate_orchestrator.providers.base import CallFailed
from ordergate_runtime.config.settings import KEY_VARIABLES, Settings

_PUBLIC_URLS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
_LABELS = {"anthropic": "the Anthropic API", "openai": "the OpenAI API", "azure": "Azure OpenAI"}


@dataclass(frozen=True)
class Address:
    vendor: Vendor
    url: str = field(repr=False)
    key: str = field(repr=False)  # empty for a server that needs none
    key_variable: str
    label: str  # what a failure calls it
    is_operators: bool  # the settings name it, and not only an agent's file

    def withheld_headers(self) -> list[str]:
        """What an SDK adds from the environment, which was meant for the operator's address."""
        if self.is_operators and self.vendor != "azure":
            return []
        variable = f"{'ANTHROPIC' if self.vendor == 'anthropic' else 'OPENAI'}_CUSTOM_HEADERS"
        lines = os.environ.get(variable, "").split("\n")
        custom = [line.partition(":")[0].strip() for line in lines if ":" in line]
        return [*custom, "OpenAI-Organization", "OpenAI-Project"]


def address_of(vendor: Vendor, base_url: str | None, settings: Settings) -> Address:
    """Raises CallFailed, naming the setting that is missing."""
    operators = _operators_url(vendor, settings)
    url = _root(vendor, base_url) if base_url else operators
    if url is None:
        raise CallFailed(Reason.MODEL_UNAVAILABLE, "to call Azure, set AZURE_OPENAI_ENDPOINT")
    key, variable = settings.model_key(vendor) if url == operators else "", KEY_VARIABLES[vendor]
    for listed, secret in settings.llm_keys.items():
        if _root(vendor, listed) == url:
            key, variable = secret.get_secret_value(), "ORDERGATE_LLM_KEYS"
    if url != operators:
        variable = "ORDERGATE_LLM_KEYS"
    is_vendors = url == _PUBLIC_URLS.get(vendor) or vendor == "azure"
    # ANTHROPIC_BASE_URL may hold a proxy's password.
    is_proxy = vendor == "anthropic" and url == operators
    label = _LABELS[vendor] if is_vendors or is_proxy else f"the model server at {url}"
    if not key and (is_vendors or is_proxy):
        raise CallFailed(Reason.MODEL_UNAVAILABLE, f"to call {label}, set {variable}")
    if not (key.isascii() and key.isprintable()):
        raise CallFailed(Reason.MODEL_UNAVAILABLE, f"{variable} holds a character that no key has")
    return Address(vendor, url, key, variable, label, is_operators=url == operators)


def _operators_url(vendor: Vendor, settings: Settings) -> str | None:
    url = {
        "anthropic": settings.anthropic_base_url,
        "openai": settings.openai_base_url,
        "azure": settings.azure_endpoint,
    }[vendor]
    return _root(vendor, url) if url else _PUBLIC_URLS.get(vendor)


def _root(vendor: Vendor, url: str) -> str:
    url = url.rstrip("/")
    if vendor == "azure":
        return f"{url.removesuffix('/v1').removesuffix('/openai')}/openai/v1"
    return url
