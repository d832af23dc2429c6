"""Each NATS user's permissions. deploy/nats.conf also has a user for each service."""

import json
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

from ordergate_contracts.subjects import Subject
from ordergate_runtime.bus.streams import ORDER_PULLS, STREAMS

SERVICES_USER = "services"


@dataclass(frozen=True)
class Rights:
    publish: tuple[str, ...]
    subscribe: tuple[str, ...] = ()


def _pull(stream: str, durable: str) -> tuple[str, ...]:
    return (
        f"$JS.API.CONSUMER.INFO.{stream}.{durable}",
        f"$JS.API.CONSUMER.MSG.NEXT.{stream}.{durable}",
        f"$JS.ACK.{stream}.{durable}.>",
        f"$JS.ACK.*.*.{stream}.{durable}.>",  # newer servers add a domain and an account
    )


ROLES = {
    "feed": Rights(publish=("signals.in",)),
    "quotes": Rights(publish=("market.quotes", "market.news")),
    "oms": Rights(
        publish=(
            "orders.reported",
            "account.activity",
            "account.snapshot",
            *_pull("ORDERS", "oms"),
            *_pull("CANCELS", "oms"),
        )
    ),
    "ops": Rights(
        publish=("control.halt", "$JS.API.STREAM.MSG.GET.CONTROL_STATE"),
        subscribe=("control.state",),
    ),
}
USERS = (SERVICES_USER, *ROLES)


def _consume(subject: Subject, durable: str) -> tuple[str, ...]:
    return _pull(STREAMS[subject].name, durable)[1:]


def _follow(subject: Subject) -> tuple[str, ...]:
    stream = STREAMS[subject].name
    return f"$JS.API.CONSUMER.CREATE.{stream}", f"$JS.API.CONSUMER.MSG.NEXT.{stream}.*"


_ANY_SERVICE = (
    "replicas.beat",
    Subject.DEAD_LETTERS,
    "$JS.API.STREAM.LIST",
    "$JS.API.STREAM.INFO.*",
    "$JS.API.CONSUMER.INFO.*.*",
    *_follow(Subject.CONTROL_HALT),
)
# Whoever has the ledger relays all of its outbox, and could write to that table anyway.
_WITH_LEDGER = (
    Subject.SIGNALS_ACCEPTED,
    Subject.APPROVALS_REQUESTED,
    Subject.APPROVALS_DECIDED,
    Subject.ORDERS_CANCEL,
    Subject.PAPER_CANCELS,
    Subject.CONTROL_HALT,
    Subject.CONTROL_STATE,
    Subject.LEDGER_MARK,
    "$JS.API.STREAM.MSG.GET.LEDGER_MARK",
    *_follow(Subject.MARKET_QUOTES),
    *_follow(Subject.MARKET_NEWS),
)


def _service(
    name: str, *publishes: str, requests: tuple[Subject, ...] = (), subscribes: tuple[str, ...] = ()
) -> Rights:
    durables = (name, "oms") if name == "gateway" else (name,)
    pulls = [
        right
        for subject, stream in STREAMS.items()
        for durable in stream.durables
        if durable in durables
        for right in _consume(subject, durable)
    ]
    shared = _ANY_SERVICE if name == "guardrails" else (*_ANY_SERVICE, *_WITH_LEDGER)
    return Rights(
        publish=(*publishes, *requests, *pulls, *shared),
        subscribe=(
            "replicas.roll_call",
            "replicas.make_way",
            *(f"answers.{subject}.>" for subject in requests),
            *subscribes,
        ),
    )


SERVICE_USERS = {
    "api": _service(
        "api",
        "replicas.roll_call",
        "replicas.make_way",
        requests=(Subject.APPROVALS_SUBMITTED, Subject.TOOL_RESULTS),
        subscribes=("replicas.beat", "drafts.*"),
    ),
    "guardrails": _service(
        "guardrails", Subject.SIGNALS_SCREENED, "answers.proposals.>", "answers.tool_results.>"
    ),
    "orchestrator": _service(
        "orchestrator",
        Subject.APPROVED_ACTIONS,
        Subject.PAPER_ORDERS,
        "drafts.*",
        "$JS.API.STREAM.CREATE.*",
        "$JS.API.STREAM.UPDATE.*",
        "$JS.API.CONSUMER.CREATE.*.*",
        "$JS.API.CONSUMER.DURABLE.CREATE.*.*",
        *(f"$JS.API.CONSUMER.DELETE.{each.name}.*" for each in STREAMS.values() if each.queue),
        requests=(Subject.PROPOSALS, Subject.TOOL_RESULTS),
    ),
    "hitl": _service("hitl", "answers.approvals.submitted.>", requests=(Subject.PROPOSALS,)),
    "sla": _service("sla"),
    "control": _service("control", "$JS.API.STREAM.MSG.GET.CONTROL"),
    "gateway": _service("gateway", subscribes=(ORDER_PULLS,)),
}
DEPLOYED_USERS = (*USERS, *SERVICE_USERS)


def authorization(passwords: Mapping[str, str]) -> str:
    """The block of a server's configuration. A password is a quoted string or a $VARIABLE."""
    lines = ["authorization {", "  users: ["]
    for user, password in passwords.items():
        lines += ["    {", f"      user: {user}", f"      password: {password}"]
        if user != SERVICES_USER:
            rights = (ROLES | SERVICE_USERS)[user]
            lines += [
                "      permissions {",
                *_allow("publish", rights.publish),
                *_allow("subscribe", (f"_INBOX_{user}.>", *rights.subscribe)),
                "      }",
            ]
        lines.append("    }")
    return "\n".join([*lines, "  ]", "}", ""])


def _allow(verb: str, subjects: tuple[str, ...]) -> list[str]:
    listed = textwrap.wrap(", ".join(map(json.dumps, subjects)), 90)
    return [f"        {verb}: [", *(f"          {line}" for line in listed), "        ]"]
