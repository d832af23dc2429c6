"""Answers a chat without a model. Each command makes one request of one tool."""

import re

from ordergate_contracts.messages.trajectory import ToolCall, ToolStep
from ordergate_orchestrator.planning.rules.assistant_alerts import needs_listing, with_ids
from ordergate_orchestrator.planning.rules.assistant_commands import COMMANDS, understand
from ordergate_orchestrator.planning.rules.assistant_wording import Data, describe_result
from ordergate_orchestrator.providers.base import Reply, Request

_WHAT_I_AM = "I am a set of rules, not a model, so I understand only these commands:"
_GREETING = re.compile(r"\W*(help|hello|hi|hey|what can you do|who are you)?\W*", re.I)


def reply_by_rules(request: Request) -> Reply:
    last = request.turns[-1]
    message = next(turn for turn in reversed(request.turns) if isinstance(turn, str))
    offered = {tool.name for tool in request.tools}
    if not (understood := understand(message)):
        return Reply("end", None, _guidance(message, offered))
    tool, arguments = understood
    if tool not in offered:
        return Reply("end", None, "I do not have the tool for that here.")
    lists_first = needs_listing(tool, arguments)
    if not isinstance(last, ToolStep):
        return _call("rules_1", tool, {"action": "list"} if lists_first else arguments)
    if lists_first and last.call.id == "rules_1" and last.result.success:
        found = with_ids(arguments, last.result.data["active"])
        return (
            Reply("end", None, found) if isinstance(found, str) else _call("rules_2", tool, found)
        )
    return Reply("end", None, describe_result(last))


def _call(call_id: str, tool: str, arguments: Data) -> Reply:
    return Reply("tools", None, calls=[ToolCall(id=call_id, name=tool, arguments=arguments)])


def _guidance(message: str, offered: set[str]) -> str:
    usable = {name: command for name, command in COMMANDS.items() if command.tool in offered}
    listing = "\n".join([_WHAT_I_AM, *(f"- `{command.usage}`" for command in usable.values())])
    if _GREETING.fullmatch(message[:100]):
        return listing
    if meant := next((usable[w] for w in re.findall(r"\w+", message.lower()) if w in usable), None):
        return (
            "I am a set of rules, not a model, and I could not read that, so I did nothing. "
            f"Write it like this: `{meant.usage}`. Say `help` for the other commands."
        )
    return f"I can help only with trading, and I could not read that as a command. {listing}"
