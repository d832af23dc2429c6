"""The bus as an AsyncAPI document, made from the subjects, streams and models that it runs on."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic.json_schema import JsonSchemaMode

from ordergate_api.http.requests import schema_of
from ordergate_contracts.messages.actions import MAX_ACTIONS, ProposedAction
from ordergate_contracts.messages.book import Activity, Snapshot
from ordergate_contracts.messages.halts import ANNOUNCEMENT_HEADER, ControlState, Halt
from ordergate_contracts.messages.news import NewsItem
from ordergate_contracts.messages.orders import ApprovedAction, Cancel, OrderReport
from ordergate_contracts.messages.quotes import MarketQuote
from ordergate_contracts.messages.signals import Signal
from ordergate_contracts.models import Model
from ordergate_contracts.signatures import SIGNATURE_HEADER
from ordergate_contracts.subjects import Subject
from ordergate_runtime.bus.streams import STREAMS

Json = dict[str, Any]


@dataclass(frozen=True)
class Public:
    """A subject that someone outside publishes on or reads."""

    user: str  # of NATS
    body: type[Model]
    summary: str
    headers: tuple[str, ...] = ()


INBOUND = {
    Subject.SIGNALS_IN: Public("feed", Signal, "Start a run", ("traceparent",)),
    Subject.MARKET_QUOTES: Public("quotes", MarketQuote, "Give a price"),
    Subject.MARKET_NEWS: Public("quotes", NewsItem, "Give a headline"),
    Subject.ORDERS_REPORTED: Public("oms", OrderReport, "Report an order's totals so far"),
    Subject.ACCOUNT_ACTIVITY: Public("oms", Activity, "Book what else happened to an account"),
    Subject.ACCOUNT_SNAPSHOT: Public("oms", Snapshot, "Compare an account with all that it holds"),
    Subject.CONTROL_HALT: Public("ops", Halt, "Halt or resume. An unreadable one halts all"),
}
OUTBOUND = {
    Subject.APPROVED_ACTIONS: Public(
        "oms",
        ApprovedAction,
        "One order. It may be delivered twice, so key on order_id",
        (SIGNATURE_HEADER, "Nats-Msg-Id", "traceparent"),
    ),
    Subject.ORDERS_CANCEL: Public(
        "oms", Cancel, "Cancel an order, and report how it ended", ("traceparent",)
    ),
    Subject.CONTROL_STATE: Public("ops", ControlState, "The halts in force, after each change"),
}
_HEADERS = {
    "traceparent": "W3C trace context. A run continues its signal's trace.",
    "Nats-Msg-Id": "The order_id.",
    SIGNATURE_HEADER: "A key's id, a dot, and the base64url Ed25519 signature of the body's bytes.",
    ANNOUNCEMENT_HEADER: "Marks our own message, which tells of a change and never makes one.",
}
_SENTIMENT_SCORE = {"type": "number", "minimum": -1, "maximum": 1}
_ALWAYS_SENT = {SIGNATURE_HEADER, "Nats-Msg-Id", ANNOUNCEMENT_HEADER}


@cache
def document() -> Json:
    """Operations are Ordergate's own: it receives what a feed sends."""
    channels = {subject.value: _channel(subject) for subject in Subject}
    operations = {
        f"{action}.{subject}": _operation(action, subject, public)
        for action, subjects in (("receive", INBOUND), ("send", OUTBOUND))
        for subject, public in subjects.items()
    }
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "Ordergate bus",
            "version": version("ordergate"),
            "description": "Every subject is on a NATS JetStream stream. Connect as the user that "
            "an operation names, with the inbox prefix `_INBOX_<user>`.",
        },
        "defaultContentType": "application/json",
        "servers": {
            "nats": {
                "host": "{address}",
                "protocol": "nats",
                "variables": {"address": {"default": "127.0.0.1:4222"}},
                "security": [{"type": "userPassword"}],
            }
        },
        "channels": channels,
        "operations": operations,
    }


def _channel(subject: Subject) -> Json:
    stream = STREAMS[subject]
    channel: Json = {
        "address": subject.value,
        "x-stream": stream.name,
        "x-durables": list(stream.durables),
    }
    if not (public := INBOUND.get(subject) or OUTBOUND.get(subject)):
        return channel | {
            "description": "Between Ordergate's own services. Its body may change in any release.",
            "tags": [{"name": "internal"}],
        }
    mode: JsonSchemaMode = "validation" if subject in INBOUND else "serialization"
    messages = {public.body.__name__: _message(public.body, mode, public.headers)}
    if subject == Subject.CONTROL_HALT:
        messages["Announcement"] = _message(ControlState, "serialization", (ANNOUNCEMENT_HEADER,))
    return channel | {"summary": public.summary, "messages": messages}


def _operation(action: str, subject: Subject, public: Public) -> Json:
    channel = f"#/channels/{subject}"
    verb = "publishes" if action == "receive" else "reads"
    return {
        "action": action,
        "summary": public.summary,
        "description": f"The NATS user `{public.user}` {verb} this.",
        "x-nats-user": public.user,
        "channel": {"$ref": channel},
        "messages": [{"$ref": f"{channel}/messages/{public.body.__name__}"}],
    }


def _message(body: type[Model], mode: JsonSchemaMode, headers: tuple[str, ...]) -> Json:
    payload = schema_of(body, mode)
    if body is Signal:
        # The model leaves them unread, so that a malformed one gets a verdict that names it.
        actions = {"type": "array", "items": schema_of(ProposedAction), "maxItems": MAX_ACTIONS}
        payload["properties"]["proposed_actions"] = {"anyOf": [actions, {"type": "null"}]}
    if body is NewsItem:
        payload["properties"]["sentiment"]["anyOf"].append(_SENTIMENT_SCORE)
    if mode == "serialization":
        payload["required"] = list(payload["properties"])  # no key is ever left out
    else:
        _allow_numbers(payload)
    described = {name: {"type": "string", "description": _HEADERS[name]} for name in headers}
    required = [name for name in headers if name in _ALWAYS_SENT]
    return {
        "payload": payload,
        "headers": {"type": "object", "properties": described, "required": required},
    }


def _allow_numbers(schema: object) -> None:
    """A decimal is written as a string, and read from a string or a number."""
    if isinstance(schema, dict):
        if schema.get("format") == "decimal":
            schema["type"] = ["string", "number"]
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        _allow_numbers(part)
