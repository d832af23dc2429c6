"""What the assistant makes of a message when it has no model."""

import re

import pytest

from ordergate_contracts.messages.tools import TOOLS, ToolResult
from ordergate_contracts.messages.trajectory import ToolStep
from ordergate_orchestrator.planning.rules.assistant import reply_by_rules
from ordergate_orchestrator.providers.base import Request, ToolOffer
from ordergate_runtime.config.registry import read_agent
from ordergate_tools.catalog import find_tool
from tests.support.paths import CHECKOUT


def reply_to(*turns, tools=TOOLS):
    offers = [ToolOffer(name, "", {}) for name in tools]
    return reply_by_rules(Request("rules", "", turns, offers, None, 1000))


def test_the_shipped_assistant_has_every_tool():
    assert set(read_agent(CHECKOUT / "agents/assistant").active.tools) == set(TOOLS)


def test_each_command_in_the_docs_makes_a_call_that_its_tool_accepts():
    section = (
        (CHECKOUT / "docs/how-to/chat.md")
        .read_text()
        .split("## Chat without a model")[1]
        .split("\n## ")[0]
    )
    commands = set(re.findall(r"`(.+?)`", section)) - {"rules", "help"}

    assert len(commands) > 10
    for command in commands:
        (call,) = reply_to(command).calls
        find_tool(call.name).arguments.read(call.arguments)


def after_listing(message):
    whens = ["RSI(14) of MSFT is above 70", "AAPL is below 100", "AAPL is above 150"]
    active = [{"alert_id": f"alr_{3 - n}", "when": when} for n, when in enumerate(whens)]
    (call,) = reply_to(message).calls
    assert call.arguments == {"action": "list"}
    listed = ToolResult.model_construct(success=True, data={"active": active, "fired": []})
    return reply_to(message, ToolStep.model_construct(call=call, result=listed))


@pytest.mark.parametrize(
    ("message", "meant"),
    [
        ("Delete all my alerts", {"alert_ids": ["alr_1", "alr_2", "alr_3"]}),
        ("remove my aapl alerts", {"alert_ids": ["alr_1", "alr_2"]}),
        ("delete the MSFT alert", {"alert_id": "alr_3"}),
        ("cancel my alert for AAPL below 100", {"alert_id": "alr_2"}),
        ("delete alert 1", {"alert_id": "alr_1"}),
        ("change alert 2 to 1,000", {"alert_id": "alr_2", "threshold": "1000"}),
        ("change my MSFT alert to below", {"alert_id": "alr_3", "condition": "below"}),
    ],
)
def test_alerts_are_found_without_an_id(message, meant):
    (call,) = (after_listing(message)).calls

    assert call.arguments == meant | {"action": "change" if "change" in message else "delete"}
    find_tool(call.name).arguments.read(call.arguments)


@pytest.mark.parametrize(
    ("message", "said"),
    [("delete my AAPL alert", "Which one?"), ("delete my TSLA alerts", "No active alert")],
)
def test_an_alert_is_never_guessed(message, said):
    reply = after_listing(message)

    assert reply.calls == []
    assert reply.text.startswith(said)
    assert "Alert 2: when AAPL is below 100" in reply.text


def test_an_order_keeps_each_of_its_terms():
    (call,) = reply_to("Please SELL 1,200 shares of brk.b stop $290 limit 280.50.").calls

    terms = {"side": "sell", "quantity": "1200", "limit_price": "280.50", "stop_loss": "290"}
    assert call.arguments == terms | {"symbol": "BRK.B"}


@pytest.mark.parametrize(
    "message",
    [
        "do not buy 10 AAPL",
        "buy 10 AAPL if it falls",
        "buy 1,5 BTC/USD",
        "buy $500 AAPL",
        "buy -10 AAPL",
        "buy 10 AAPL stop 4%",
        "buy 10 AAPL and sell 5 MSFT",
        "yes",
        "help",
    ],
)
def test_what_is_not_understood_whole_does_nothing(message):
    reply = reply_to("buy 10 AAPL", message)

    assert reply.calls == []
    assert "not a model" in reply.text


def test_a_tool_that_the_agent_lacks_is_neither_called_nor_offered():
    assert reply_to("buy 10 AAPL", tools=["get_price"]).calls == []
    assert "buy" not in reply_to("help", tools=["get_price"]).text
