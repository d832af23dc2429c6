"""Why a vendor would answer 400 to a request, from what each documents."""

import hashlib
import json
import re
from itertools import pairwise

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
CLAUDE_WITHOUT_TEMPERATURE = re.compile(r"claude-(opus-4-[7-9]|[a-z]+-[5-9])")
CLAUDE_WITHOUT_ADAPTIVE = re.compile(r"claude-[a-z]+-4-5")
GPT_THAT_REASONS = re.compile(r"gpt-[5-9]|o\d")
GPT_WITHOUT_REASONED_TOOLS = re.compile(r"gpt-(5\.6|6)")
GPT_ONLY_IN_RESPONSES = re.compile(r"(gpt-5[.\d]*|o\d)-pro")
GPT_THAT_MUST_REASON = re.compile(r"gpt-6.*-astra")
CLAUDE_MAX_UNIONS = 16


def signature(body, messages, thinking):
    """Ties thinking to all that came before it, as Anthropic does."""
    signed = [body.get("system"), body.get("tools"), messages, thinking]
    return hashlib.sha256(json.dumps(signed, sort_keys=True).encode()).hexdigest()


def messages_faults(body):
    model, messages, thinking = body["model"], body["messages"], body.get("thinking", {})
    if "temperature" in body and (thinking or CLAUDE_WITHOUT_TEMPERATURE.match(model)):
        yield "temperature is not supported with this model or with thinking"
    if thinking.get("type") == "adaptive" and CLAUDE_WITHOUT_ADAPTIVE.match(model):
        yield "adaptive thinking is not supported on this model"
    if thinking.get("type") == "enabled":
        if CLAUDE_WITHOUT_TEMPERATURE.match(model):
            yield "thinking.type.enabled is not supported for this model"
        if not 1024 <= thinking["budget_tokens"] < body["max_tokens"]:
            yield "budget_tokens must be at least 1024, and less than max_tokens"
    if not messages or messages[0]["role"] != "user":
        yield "the first message must be the user's"
    yield from _name_faults([tool["name"] for tool in body.get("tools", [])])
    for tool in body.get("tools", []):
        schema = tool["input_schema"]
        if schema.get("type") != "object" or schema.keys() & {"anyOf", "oneOf", "allOf"}:
            yield f"{tool['name']}: input_schema must be a plain object"
    if any(not block["text"].strip() for block in body.get("system", [])):
        yield "system: text must not be empty"
    if answer := body.get("output_config", {}).get("format"):
        yield from _schema_faults(answer["schema"], all_required=False)
        parts = _parts(answer["schema"])
        unions = sum("anyOf" in part or isinstance(part.get("type"), list) for part in parts)
        if unions > CLAUDE_MAX_UNIONS:
            yield "too many parameters with union types"
    asked, seen = [], []
    for number, message in enumerate(messages):
        blocks = message["content"]
        blocks = [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks
        if not blocks or any(b["type"] == "text" and not b["text"].strip() for b in blocks):
            yield f"messages.{number}: content must not be empty"
        results = [b["tool_use_id"] for b in blocks if b["type"] == "tool_result"]
        if sorted(results) != sorted(asked):
            yield f"messages.{number}: each tool_use needs one tool_result in the next message"
        asked = [b["id"] for b in blocks if b["type"] == "tool_use"]
        seen += asked
        for block in blocks:
            if block["type"] == "tool_use" and not (
                NAME.fullmatch(block["id"]) and isinstance(block["input"], dict)
            ):
                yield f"messages.{number}: a tool_use needs a plain id, and an object as input"
            if block["type"] == "thinking" and block["signature"] != signature(
                body, messages[:number], block["thinking"]
            ):
                yield f"messages.{number}: the thinking is bound to a different conversation"
    if asked:
        yield "the last tool_use has no tool_result"
    if len(set(seen)) < len(seen):
        yield "tool_use ids must be unique"
    if seen and not body.get("tools"):
        yield "a request with tool_use blocks must define tools"


def chat_faults(body):
    model = body["model"]
    if GPT_THAT_REASONS.match(model):
        if "temperature" in body:
            yield "Unsupported value: 'temperature' supports only the default with this model"
        if "max_tokens" in body:
            yield "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    if GPT_ONLY_IN_RESPONSES.match(model):
        yield "This model is only supported in v1/responses and not in v1/chat/completions."
    reasons = body.get("reasoning_effort") != "none"
    if not reasons and GPT_THAT_MUST_REASON.match(model):
        yield "Unsupported value: 'reasoning_effort' does not support 'none' with this model."
    if body.get("tools") and reasons and GPT_WITHOUT_REASONED_TOOLS.match(model):
        yield "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
    if "stream_options" in body and not body.get("stream"):
        yield "stream_options is allowed only with stream"
    if body.get("tools") == []:
        yield "tools must not be empty"
    yield from _name_faults([tool["function"]["name"] for tool in body.get("tools", [])])
    if (answer := openai_format(body)).get("strict"):
        # It names no parameter, so that the provider cannot get round it unnoticed.
        yield from _schema_faults(answer["schema"], all_required=True)
    asked = []
    for number, message in enumerate(body["messages"]):
        if message["role"] == "tool":
            if message["tool_call_id"] not in asked:
                yield f"messages.{number}: a tool message must answer a call just before it"
                continue
            asked.remove(message["tool_call_id"])
            continue
        if asked:
            yield f"messages.{number}: the calls before it have no tool message"
        calls = message.get("tool_calls", [])
        asked = [call["id"] for call in calls]
        if any(len(c["id"]) > 40 or not NAME.fullmatch(c["function"]["name"]) for c in calls):
            yield f"messages.{number}: a call's id is too long, or its name is not valid"
    if asked:
        yield "the last calls have no tool message"


def encrypted(model, item_id):
    return hashlib.sha256(f"{model} {item_id}".encode()).hexdigest()


def responses_faults(body):
    model, items = body["model"], body["input"]
    if "temperature" in body and GPT_THAT_REASONS.match(model):
        yield "Unsupported parameter: 'temperature' is not supported with this model."
    if body["max_output_tokens"] < 16:
        yield "max_output_tokens must be at least 16"
    tools = body.get("tools", [])
    if any({"type", "name", "parameters", "strict"} - tool.keys() for tool in tools):
        yield "a function tool needs a type, a name, parameters and strict"
    yield from _name_faults([tool["name"] for tool in tools])
    if (answer := openai_format(body)).get("strict"):
        yield from _schema_faults(answer["schema"], all_required=True)
    asked = []
    for item, following in pairwise([*items, {}]):
        match item.get("type", "message"):
            case "reasoning":
                if item.get("encrypted_content") != encrypted(model, item["id"]):
                    yield f"The encrypted content for item {item['id']} could not be verified."
                if "id" not in following:
                    yield f"Item {item['id']} was provided without its required following item."
            case "function_call":
                asked.append(item["call_id"])
                if len(item["call_id"]) > 64 or not NAME.fullmatch(item["name"]):
                    yield "a call's id is too long, or its name is not valid"
            case "function_call_output" if item["call_id"] in asked:
                asked.remove(item["call_id"])
            case "function_call_output":
                yield f"No tool call found for function call output {item['call_id']}."
    if asked:
        yield f"No tool output found for function call {asked[0]}."


def openai_format(body):
    in_chat = body.get("response_format", {}).get("json_schema")
    return in_chat or body.get("text", {}).get("format", {})


FAULTS = {"messages": messages_faults, "completions": chat_faults, "responses": responses_faults}


def _name_faults(names):
    if len(set(names)) < len(names):
        yield "tool names must be unique"
    for name in names:
        if not NAME.fullmatch(name):
            yield f"the tool name {name!r} does not match {NAME.pattern}"


def _parts(schema):
    yield schema
    named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    items = [schema["items"]] if "items" in schema else []
    for inner in (*named, *items, *schema.get("anyOf", [])):
        yield from _parts(inner)


def _schema_faults(root, all_required):
    needs = {"type", "anyOf", "$ref"} | (set() if all_required else {"enum", "const", "allOf"})
    for schema in _parts(root):
        if not schema.keys() & needs:
            yield "every value that is enforced needs a type"
        if "oneOf" in schema or ("anyOf" in schema and schema.keys() & {"type", "properties"}):
            yield "a union must be an anyOf, and stand alone"
        if schema.get("type") == "object":
            if schema.get("additionalProperties") is not False:
                yield "additionalProperties must be false"
            if all_required and set(schema.get("required", [])) != schema["properties"].keys():
                yield "every property must be required"
        if all_required and schema.get("type") == "array" and "items" not in schema:
            yield "an array needs items"
        if not all_required and schema.keys() & {"minimum", "maximum", "minLength", "maxLength"}:
            yield "bounds are not supported"
