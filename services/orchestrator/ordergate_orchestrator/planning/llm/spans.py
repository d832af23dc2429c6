"""Spans in OpenTelemetry's GenAI conventions. None holds a prompt, an argument or a result."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from urllib.parse import urlsplit

from ordergate_contracts.config.llm import Endpoint
from ordergate_contracts.messages.trajectory import ToolCall
from ordergate_contracts.messages.usage import Usage
from ordergate_contracts.values import plain
from ordergate_ledger.runs.runs import Run
from ordergate_orchestrator.planning.llm.cost import prompt_tokens_of
from ordergate_orchestrator.planning.plan import PlanFailed
from ordergate_orchestrator.providers.base import CallFailed, Reply, Request
from ordergate_runtime.observability.telemetry import Attribute, Span, span

_PROVIDER_NAMES = {"azure": "azure.ai.openai"}
_LONGEST_NAME = 200  # of one that a model or its server chose


def agent_span(run: Run, provider: str | None) -> AbstractContextManager[Span]:
    about: dict[str, Attribute] = {
        "gen_ai.provider.name": provider and _PROVIDER_NAMES.get(provider, provider),
        "gen_ai.agent.name": run.agent,
        "gen_ai.agent.version": run.agent_version,
        "gen_ai.conversation.id": run.mandate.conversation,
    }
    return _operation("invoke_agent", run.agent, about)


def model_span(
    endpoint: Endpoint, url: str, request: Request, streams: bool
) -> AbstractContextManager[Span]:
    server = urlsplit(url)
    about: dict[str, Attribute] = {
        "gen_ai.provider.name": _PROVIDER_NAMES.get(endpoint.provider, endpoint.provider),
        "gen_ai.request.model": endpoint.model,
        "gen_ai.request.max_tokens": request.max_output_tokens,
        "gen_ai.request.stream": streams or None,
        "gen_ai.output.type": "json" if request.schema else "text",
        "server.address": server.hostname,
        "server.port": server.port or (443 if server.scheme == "https" else 80),
    }
    return _operation("chat", endpoint.model, about)


def tool_span(name: str, call: ToolCall) -> AbstractContextManager[Span]:
    about: dict[str, Attribute] = {
        "gen_ai.tool.name": name,
        "gen_ai.tool.type": "function",
        "gen_ai.tool.call.id": _name(call.id),
    }
    return _operation("execute_tool", name, about)


def note_reply(current: Span, reply: Reply) -> None:
    reason = _name(reply.metadata.finish_reason)
    current.set_attributes(
        {
            "gen_ai.response.id": _name(reply.metadata.id),
            "gen_ai.response.model": _name(reply.metadata.model),
            "gen_ai.response.finish_reasons": [reason] if reason else None,
        }
    )
    if reply.tokens:
        _note_tokens(current, reply.tokens)


def note_total(current: Span, usage: Usage) -> None:
    _note_tokens(current, usage)
    current.note(cost_usd=None if usage.cost_usd is None else plain(usage.cost_usd))


def _note_tokens(current: Span, usage: Usage) -> None:
    current.set_attributes(
        {
            "gen_ai.usage.input_tokens": prompt_tokens_of(usage),
            "gen_ai.usage.output_tokens": usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": usage.cache_read_tokens,
            "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens,
        }
    )


@contextmanager
def _operation(operation: str, target: str, about: Mapping[str, Attribute]) -> Iterator[Span]:
    with span(f"{operation} {target}") as current:
        current.set_attributes({"gen_ai.operation.name": operation, **about})
        try:
            yield current
        except (CallFailed, PlanFailed) as failure:
            current.fail(failure.reason)
            raise


def _name(value: object) -> str | None:
    return value if isinstance(value, str) and 0 < len(value) <= _LONGEST_NAME else None
