"""What the providers' tests ask, and with which settings."""

from ordergate_contracts.messages.tools import ToolResult
from ordergate_contracts.messages.trajectory import ModelStep, ToolStep
from ordergate_contracts.messages.usage import Usage
from ordergate_orchestrator.providers.base import Request, ToolOffer
from ordergate_runtime.config.settings import Settings

KEY = "sk-loopback-only"
CLAUDE, GPT, NEWEST_GPT = "claude-sonnet-4-6", "gpt-4.1", "gpt-6.3-astra"
PRICE_TOOL = ToolOffer(
    "get_price", "A price.", {"type": "object", "properties": {"symbol": {"type": "string"}}}
)


def settings(**given):
    return Settings(_env_file=None, **given)


def request(model, *turns, **more):
    given = {"system": "Be careful.", "tools": [], "schema": None, "max_output_tokens": 4000}
    return Request(model=model, turns=turns or ["Hello"], **given | more)


def said(reply=None, **more):
    """A reply as the planner keeps it."""
    kept = {key: getattr(reply, key) for key in ("text", "calls", "replay")} if reply else {}
    return ModelStep(usage=Usage(provider="any"), **kept | more)


def result(call, data=None, error=None):
    return ToolStep(call=call, result=ToolResult(success=not error, data=data, error=error))
