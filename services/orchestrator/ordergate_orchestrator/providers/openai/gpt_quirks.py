"""What a model behind OpenAI's protocol takes: by its name, and by what its server has refused."""

import contextlib
import re

from ordergate_contracts.config.llm import Vendor
from ordergate_orchestrator.providers.base import Json, Quirk, Request
from ordergate_orchestrator.providers.strict_schema import NotStrict, strict_schema
from ordergate_orchestrator.providers.turns import with_schema

_OPENAIS_OWN = re.compile(r"(ft:)?(gpt-\d|o\d)")
_REASONS = re.compile(r"(ft:)?(gpt-([5-9]|\d\d(?!-turbo))|o\d)")
# Chat completions refuse these models, or refuse them tools while they reason.
_NEEDS_RESPONSES = re.compile(
    r"(ft:)?(gpt-(5\.([6-9]|\d\d)|[6-9]|\d\d(?!-turbo))|(gpt-5[\d.]*|o\d)-(pro|codex))"
)
_SENDS_TO_RESPONSES = re.compile(r"v1/responses|Responses API|chatCompletion operation")


def quirk_in(status: int, complaint: str, body: Json, known: set[Quirk]) -> Quirk | None:
    """The name of an Azure deployment or of a local model says nothing of what it takes."""
    in_chat = "messages" in body
    if not in_chat and (status in (404, 405, 501) or "api.responses" in complaint):
        return Quirk.NO_RESPONSES
    untried = in_chat and Quirk.NO_RESPONSES not in known
    if untried and status in (400, 404) and _SENDS_TO_RESPONSES.search(complaint):
        return Quirk.RESPONSES
    if status not in (400, 422):
        return None
    for quirk, applies, words in (
        (Quirk.TOOLS_WITHOUT_REASONING, in_chat and "tools" in body, "reasoning_effort"),
        (Quirk.COMPLETION_TOKENS, "max_tokens" in body, "[Uu]se '?max_completion_tokens"),
        (Quirk.NO_TEMPERATURE, "temperature" in body, "temperature"),
        (Quirk.NO_STREAM_OPTIONS, "stream_options" in body, "stream_options"),
        (Quirk.NO_SUMMARY, "reasoning" in body, "reasoning.summar"),
        (Quirk.NO_SCHEMA, _format_in(body), r"response_format|json_schema|text\.format"),
    ):
        if applies and re.search(words, complaint):
            return quirk
    return None


def uses_responses(model: str, quirks: set[Quirk]) -> bool:
    wanted = Quirk.RESPONSES in quirks or bool(_NEEDS_RESPONSES.match(model))
    return wanted and Quirk.NO_RESPONSES not in quirks


def is_openais(model: str, vendor: Vendor) -> bool:
    return vendor == "azure" or bool(_OPENAIS_OWN.match(model))


def takes_temperature(request: Request, quirks: set[Quirk]) -> bool:
    refuses = Quirk.NO_TEMPERATURE in quirks or _REASONS.match(request.model)
    return request.temperature is not None and not refuses


def answer_format(request: Request, vendor: Vendor, quirks: set[Quirk]) -> tuple[str, Json | None]:
    """The system prompt and the answer's format. A schema that is not enforced is in the prompt."""
    if request.schema is None:
        return request.system, None
    system = with_schema(request.system, request.schema)
    enforces = is_openais(request.model, vendor) or uses_responses(request.model, quirks)
    # A local server holds every token to the schema, which leaves no way to call a tool.
    if Quirk.NO_SCHEMA in quirks or (request.tools and not enforces):
        return system, None
    answer = {"name": "answer", "schema": request.schema, "strict": False}
    with contextlib.suppress(NotStrict):
        if enforces:
            return request.system, answer | {
                "schema": strict_schema(request.schema),
                "strict": True,
            }
    return system, answer


def is_strict(body: Json) -> bool:
    return bool(_format_in(body).get("strict"))


def _format_in(body: Json) -> Json:
    in_chat = body.get("response_format", {}).get("json_schema")
    found: Json = in_chat or body.get("text", {}).get("format", {})
    return found
