"""Which exchange's calendar a policy relies on, and whether that is about to run out."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from ordergate_contracts.config.policies import PolicyDefinition
from ordergate_contracts.errors import BadInput
from ordergate_domain.calendar.hours import trading_hours

# An order can be scheduled a month ahead, and an upgrade takes a while to roll out.
NOTICE = timedelta(days=90)

# The exchange that a time zone alone stands for. None is the default one, the NYSE.
EXCHANGE_OF_ZONE = {
    "UTC": None,
    "America/New_York": None,
    "US/Eastern": None,
    "America/Toronto": "XTSE",
    "America/Mexico_City": "XMEX",
    "America/Sao_Paulo": "BVMF",
    "Europe/London": "XLON",
    "Europe/Amsterdam": "XAMS",
    "Europe/Berlin": "XETR",
    "Europe/Madrid": "XMAD",
    "Europe/Paris": "XPAR",
    "Europe/Zurich": "XSWX",
    "Asia/Hong_Kong": "XHKG",
    "Asia/Tokyo": "XTKS",
    "Australia/Sydney": "XASX",
}


def ending_calendars(policy: PolicyDefinition, now: datetime) -> Iterator[BadInput]:
    """One for each exchange of a policy that loads, at the first key that names it."""
    reported = set()
    for side in ("output_validators", "input_validators"):
        for index, entry in enumerate(getattr(policy, side)):
            if entry.type != "market_hours_check":
                continue
            key = "exchange" if entry.config.get("exchange") else "timezone"
            named = entry.config.get(key)
            exchange = named if key == "exchange" else EXCHANGE_OF_ZONE.get(named)
            if exchange not in reported and (cause := ending(exchange, now)):
                reported.add(exchange)
                yield BadInput(cause, (side, index, "config", key))


def ending(exchange: str | None, now: datetime) -> str | None:
    """What to tell a person, if this calendar has run out or soon will."""
    hours = trading_hours("equity", exchange)
    if (now + NOTICE).date() <= hours.last_day:
        return None
    return (
        f"the calendar of {exchange} {'ends' if hours.knows(now) else 'ended'} on "
        f"{hours.last_day}, and after that only a person can say whether it is open; "
        "install a newer exchange-calendars, and restart"
    )
