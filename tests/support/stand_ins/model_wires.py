"""One scripted reply, as each vendor would send it: whole, or as a stream's events."""

import json
import re

from tests.support.stand_ins.model_rules import encrypted, signature

FINISH_REASONS = {
    "end_turn": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "refusal": "content_filter",
}
INCOMPLETE = {"max_tokens": "max_output_tokens", "refusal": "content_filter"}


def message(reply, request):
    content = []
    if reply.reasoning:
        signed = signature(request.body, request.body["messages"], reply.reasoning)
        content.append({"type": "thinking", "thinking": reply.reasoning, "signature": signed})
    if reply.words or not reply.calls:
        content.append({"type": "text", "text": reply.words})
    for call_id, call in _numbered(reply, request, "toolu"):
        use = {"type": "tool_use", "id": call_id, "name": call.name}
        content.append(use | {"input": call.arguments})
    return {
        "id": "msg_loopback",
        "type": "message",
        "role": "assistant",
        "model": request.body["model"],
        "content": content,
        "stop_reason": reply.stop,
        "stop_sequence": None,
        "usage": reply.usage,
    }


def message_events(reply, request):
    whole = message(reply, request)
    opening = reply.usage and reply.usage | {"output_tokens": 1}
    start = whole | {"content": [], "stop_reason": None, "usage": opening}
    yield {"type": "message_start", "message": start}
    yield {"type": "ping"}
    for index, block in enumerate(whole["content"]):
        if block["type"] == "tool_use":
            empty = block | {"input": {}}
            kind, key, text = "input_json_delta", "partial_json", _as_text(block["input"])
        else:
            key = block["type"]
            empty, kind, text = {"type": key, key: ""}, f"{key}_delta", block[key]
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        deltas = [{"type": kind, key: piece} for piece in _pieces(text)]
        if "signature" in block:
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    closing = reply.usage and {"output_tokens": reply.usage["output_tokens"]}
    yield {"type": "message_delta", "delta": {"stop_reason": reply.stop}, "usage": closing}
    yield {"type": "message_stop"}


def completion(reply, request):
    said = {"role": "assistant", "content": reply.words or None, "refusal": None}
    if reply.reasoning:
        said["reasoning_content"] = reply.reasoning
    if reply.calls:
        said["tool_calls"] = [
            {
                "id": call_id,
                "type": "function",
                "function": {"name": call.name, "arguments": _as_text(call.arguments)},
            }
            for call_id, call in _numbered(reply, request, "call")
        ]
    finish_reason = FINISH_REASONS.get(reply.stop, reply.stop)
    choice = {"index": 0, "message": said, "finish_reason": finish_reason}
    whole = {"id": "chatcmpl-loopback", "object": "chat.completion", "choices": [choice]}
    if usage := reply.usage:
        read = usage.get("cache_read_input_tokens", 0)
        written = usage.get("cache_creation_input_tokens", 0)
        whole["usage"] = {
            "prompt_tokens": usage["input_tokens"] + read + written,
            "completion_tokens": usage["output_tokens"],
            "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
        }
    return whole | {"model": request.body["model"]}


def completion_events(reply, request):
    whole = completion(reply, request)
    (choice,) = whole["choices"]
    deltas = [{"role": "assistant", "content": ""}]
    deltas += [{"reasoning_content": piece} for piece in _pieces(reply.reasoning)]
    deltas += [{"content": piece} for piece in _pieces(reply.words)]
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        function = call["function"]
        parts = [call | {"function": function | {"arguments": ""}}]
        parts += [{"function": {"arguments": piece}} for piece in _pieces(function["arguments"])]
        deltas += [{"tool_calls": [part | {"index": index}]} for part in parts]
    chunk = {"id": whole["id"], "object": "chat.completion.chunk"}
    for delta in deltas:
        yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    if "usage" in whole and request.body.get("stream_options", {}).get("include_usage"):
        yield chunk | {"choices": [], "usage": whole["usage"]}


def response(reply, request):
    model, output = request.body["model"], []
    if reply.reasoning:
        item = {"type": "reasoning", "id": f"rs_{request.number}", "summary": []}
        if request.body.get("reasoning", {}).get("summary"):
            item["summary"] = [{"type": "summary_text", "text": reply.reasoning}]
        output.append(item | {"encrypted_content": encrypted(model, item["id"])})
    if reply.words or not reply.calls:
        output.append(output_message(reply.words, "commentary" if reply.calls else "final_answer"))
    for call_id, call in _numbered(reply, request, "call"):
        item = {"type": "function_call", "id": f"fc_{call_id}", "status": "completed"}
        given = {"call_id": call_id, "name": call.name, "arguments": _as_text(call.arguments)}
        output.append(item | given)
    whole = {"id": "resp_loopback", "object": "response", "created_at": 0, "model": model}
    whole |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "output": output}
    whole |= {"status": "completed", "error": None, "incomplete_details": None, "usage": None}
    if reply.stop not in ("end_turn", "tool_use"):
        cause = {"reason": INCOMPLETE.get(reply.stop, reply.stop)}
        whole |= {"status": "incomplete", "incomplete_details": cause}
    if usage := completion(reply, request).get("usage"):
        whole["usage"] = {
            "input_tokens": usage["prompt_tokens"],
            "input_tokens_details": usage["prompt_tokens_details"],
            "output_tokens": usage["completion_tokens"],
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage["prompt_tokens"] + usage["completion_tokens"],
        }
    return whole


def output_message(text, phase):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    item = {"type": "message", "id": f"msg_{phase}", "role": "assistant", "status": "completed"}
    return item | {"phase": phase, "content": content}


def response_events(reply, request):
    whole = response(reply, request)
    begun = whole | {"status": "in_progress", "output": [], "usage": None}
    events = [("created", {"response": begun})]
    for index, item in enumerate(whole["output"]):
        events += [(kind, data | {"output_index": index}) for kind, data in _item_events(item)]
    events.append((whole["status"], {"response": whole}))
    for number, (kind, data) in enumerate(events):
        yield {"type": f"response.{kind}", "sequence_number": number} | data


def _item_events(item):
    at = {"item_id": item["id"]}
    if item["type"] == "reasoning":
        yield "output_item.added", {"item": item | {"summary": [], "encrypted_content": "cut"}}
        for piece in _pieces("".join(part["text"] for part in item["summary"])):
            yield "reasoning_summary_text.delta", at | {"summary_index": 0, "delta": piece}
    elif item["type"] == "message":
        (part,), at = item["content"], at | {"content_index": 0}
        yield "output_item.added", {"item": item | {"content": [], "status": "in_progress"}}
        yield "content_part.added", at | {"part": part | {"text": ""}}
        for piece in _pieces(part["text"]):
            yield "output_text.delta", at | {"delta": piece, "logprobs": []}
        yield "content_part.done", at | {"part": part}
    else:
        yield "output_item.added", {"item": item | {"arguments": "", "status": "in_progress"}}
        for piece in _pieces(item["arguments"]):
            yield "function_call_arguments.delta", at | {"delta": piece}
    yield "output_item.done", {"item": item}


WHOLE = {"messages": message, "completions": completion, "responses": response}
EVENTS = {
    "messages": message_events,
    "completions": completion_events,
    "responses": response_events,
}


def _numbered(reply, request, prefix):
    return [(c.id or f"{prefix}_{request.number}_{n}", c) for n, c in enumerate(reply.calls)]


def _as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _pieces(text):
    """A word at a time."""
    return re.findall(r"\s*\S+|\s+", text)
