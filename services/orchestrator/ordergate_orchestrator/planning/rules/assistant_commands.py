"""The plain commands that the assistant understands without a model."""

import re
from typing import Any, NamedTuple

_SYMBOL = r"(?P<symbol>\$?[a-z0-9][a-z0-9./:=_&-]{0,24})"
# A comma only ever groups thousands: "1,5" is not read as 15.
_NUMBER = r"(?:[1-9]\d{0,2}(?:,\d{3})+|\d{1,15})(?:\.\d{1,18})?"
_LIMIT = rf"(?: (?:at )?limit \$?(?P<limit_price>{_NUMBER}))?"
_STOP = rf"(?: (?:with a )?stop(?: loss)?(?: at)? \$?(?P<stop_loss>{_NUMBER}))?"
_ORDER = rf"(?P<side>buy|sell) (?P<quantity>{_NUMBER}) (?:shares? (?:of )?)?{_SYMBOL}"
_ABOUT = r"(?: of| for| on| about)?"
_ALL = "(?:all (?:of )?)"
_MY = "(?:my |the )?(?:active )?"
_ITS_TERMS = (
    rf"(?: is)?(?: (?P<its_condition>above|below))?(?: (?:at )?\$?(?P<its_threshold>{_NUMBER}))?"
)
# The ways to say which alerts: by id, by number in the list, or by what they watch.
_WHICH = [
    r"alert (?P<alert_id>alr_\w{1,60})",
    r"alert (?:number |#)?(?P<number>\d{1,3})",
    rf"{_MY}alert(?P<plural>s)?",
    rf"{_MY}{_SYMBOL} alert(?P<plural>s)?{_ITS_TERMS}",
    rf"{_MY}alert(?P<plural>s)?{_ABOUT}(?: when)? {_SYMBOL}{_ITS_TERMS}",
]
_NEW_TERMS = rf" to(?= )(?: (?P<condition>above|below))?(?: \$?(?P<threshold>{_NUMBER}))?"
_POLITE = re.compile(r"^(?:please )?(?:(?:show(?: me)?|what(?:'s| is| are)) )?(?:the |my )?", re.I)


class Command(NamedTuple):
    usage: str
    tool: str
    patterns: list[str]
    fixed: dict[str, str] = {}


COMMANDS = {
    "price": Command(
        "price AAPL", "get_price", [f"(?:price|quote){_ABOUT} {_SYMBOL}", f"{_SYMBOL} price"]
    ),
    "indicators": Command("indicators AAPL", "get_indicators", [f"indicators{_ABOUT} {_SYMBOL}"]),
    "news": Command("news AAPL", "get_news", [f"news{_ABOUT} {_SYMBOL}"]),
    "portfolio": Command("portfolio", "get_portfolio", ["portfolio|positions|orders"]),
    "buy": Command(
        "buy 10 AAPL [limit 130] [stop 125]",
        "create_paper_order",
        [_ORDER + _LIMIT + _STOP, _ORDER + _STOP + _LIMIT],
    ),
    "sell": Command("sell 10 AAPL [limit 135] [stop 140]", "create_paper_order", []),
    "cancel": Command(
        "cancel ORDER_ID", "cancel_paper_order", [r"cancel(?: order)? (?P<order_id>[\w-]{8,64})"]
    ),
    "alert": Command(
        "alert AAPL above 150",
        "create_alert",
        [
            rf"alert(?: me)?(?: when| if)? {_SYMBOL}(?: is| goes| rises| falls| drops)? "
            rf"(?P<condition>above|below) \$?(?P<threshold>{_NUMBER})"
        ],
    ),
    "alerts": Command(
        "alerts", "manage_alerts", [f"(?:list )?{_ALL}?{_MY}alerts"], {"action": "list"}
    ),
    "change": Command(
        "change my AAPL alert to [above] 160",
        "manage_alerts",
        [rf"(?:change|edit|move|update|set) {which}{_NEW_TERMS}" for which in _WHICH],
        {"action": "change"},
    ),
    "delete": Command(
        "delete my AAPL alert, or all my alerts",
        "manage_alerts",
        [rf"(?:delete|remove|cancel|clear) (?P<all>{_ALL})?{which}" for which in _WHICH],
        {"action": "delete"},
    ),
    "watch": Command("watch AAPL", "manage_watchlist", [f"watch {_SYMBOL}"], {"action": "add"}),
    "unwatch": Command(
        "unwatch AAPL", "manage_watchlist", [f"unwatch {_SYMBOL}"], {"action": "remove"}
    ),
    "watchlist": Command("watchlist", "get_watchlist", ["watchlist"]),
    "backtest": Command(
        "backtest AAPL [STRATEGY]",
        "backtest_strategy",
        [rf"backtest {_SYMBOL}(?: (?P<strategy>\w{{1,40}}))?"],
        {"strategy": "sma_crossover"},
    ),
}


def understand(message: str) -> tuple[str, dict[str, Any]] | None:
    """The tool and arguments that a message asks for. All of it must be understood, or none is."""
    text = _POLITE.sub("", " ".join(message.split())).rstrip("?!. ")
    for command in COMMANDS.values():
        for pattern in command.patterns:
            if found := re.fullmatch(pattern, text, re.I | re.A):
                given = {k: _tidy(k, v) for k, v in found.groupdict().items() if v}
                return command.tool, command.fixed | given
    return None


def _tidy(name: str, value: str) -> str:
    if name in ("side", "condition", "its_condition", "strategy"):
        return value.lower()
    return value.upper() if name == "symbol" else value.replace(",", "")
