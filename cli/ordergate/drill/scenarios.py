"""What the load's signals propose. The seed and a signal's number decide it."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from random import Random
from typing import Any, Literal

from ordergate.drill import setup
from ordergate.drill.evidence import SentSignal, Terms

# What the approvers do about a request. `stale` approves another fingerprint, and then rejects.
Handling = Literal["approve", "reject", "edit", "stale"]

# Shuffled and used up in turn, so that even a short drill has each kind.
_MIX = (
    *["market"] * 24,
    *["limit", "stop"] * 3,
    *("pair", "close", "approve", "large", "edit", "reject", "stale", "restricted", "oversized"),
    "repeated",
)


@dataclass(frozen=True)
class Scenario:
    """A signal, and what is to be done about it."""

    sent: SentSignal
    handling: Handling = "approve"
    only_closes: bool = False
    is_sent_twice: bool = False

    def body(self) -> dict[str, Any]:
        actions = [self._action(*each) for each in self.sent.actions.items()]
        body = {"id": self.sent.id, "agent": setup.NAME, "proposed_actions": actions}
        if self.sent.expires_at:
            body["expires_at"] = datetime.fromtimestamp(self.sent.expires_at, UTC).isoformat()
        return body

    def _action(self, action_id: str, terms: Terms) -> dict[str, Any]:
        numbers = {
            "quantity": terms.quantity,
            "limit_price": terms.limit_price,
            "stop_loss": terms.stop_price,
        }
        return {
            "id": action_id,
            "action": "CLOSE" if self.only_closes else terms.side.upper(),
            "side": terms.side,
            "target": terms.symbol,
            "requires_approval": self.sent.approvers_needed == 1,
        } | {key: str(value) for key, value in numbers.items() if value}


class Scenarios:
    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._random = Random(f"{seed} script")
        self._upcoming: list[str] = []

    def ordinary(self, number: int) -> Scenario:
        self._upcoming = self._upcoming or self._random.sample(_MIX, len(_MIX))
        kind, terms = self._upcoming.pop(), self._small(number)
        match kind:
            case "limit":
                price = setup.PRICE_USD + (1 if terms.side == "sell" else -1)
                terms = replace(terms, limit_price=Decimal(price))
            case "stop":
                price = setup.PRICE_USD - 5
                terms = Terms(setup.STOPS_SYMBOL, "buy", terms.quantity, None, Decimal(price))
            case "pair":
                second = replace(terms, symbol=setup.LARGE_SYMBOL)
                return Scenario(self._sent(number, terms, second))
            case "close":
                return self.closing(number, setup.STOPS_SYMBOL, Decimal(1))
            case "approve" | "reject" | "edit" | "stale":
                return self.held(number, kind)
            case "large":
                terms = Terms(setup.LARGE_SYMBOL, terms.side, Decimal(setup.LARGE_SHARES))
                return Scenario(self._sent(number, terms, approvers_needed=2))
            case "restricted":
                terms = replace(terms, symbol=setup.RESTRICTED_SYMBOL)
                return Scenario(self._sent(number, terms, is_forbidden=True))
            case "oversized":
                terms = replace(terms, quantity=Decimal(setup.CAP_SHARES + 1))
                return Scenario(self._sent(number, terms, is_forbidden=True))
        return Scenario(self._sent(number, terms), is_sent_twice=kind == "repeated")

    def plain(self, number: int) -> Scenario:
        return Scenario(self._sent(number, self._small(number)))

    def held(self, number: int, handling: Handling = "approve") -> Scenario:
        return Scenario(self._sent(number, self._small(number), approvers_needed=1), handling)

    def toward_limit(self, number: int) -> Scenario:
        terms = Terms(setup.BURST_SYMBOL, "buy", Decimal(setup.BURST_SHARES))
        return Scenario(self._sent(number, terms))

    def closing(self, number: int, symbol: str, quantity: Decimal) -> Scenario:
        return Scenario(self._sent(number, Terms(symbol, "sell", quantity)), only_closes=True)

    def _small(self, number: int) -> Terms:
        random = Random(f"{self._seed} {number}")
        symbol, side = random.choice(setup.PLAIN_SYMBOLS), random.choice(("buy", "sell"))
        return Terms(symbol, side, Decimal(random.randint(2, 12)))

    def _sent(self, number: int, *terms: Terms, **more: Any) -> SentSignal:
        actions = {f"a{index}": each for index, each in enumerate(terms, 1)}
        return SentSignal(f"s-{number}", by_bus=bool(number % 2), actions=actions, **more)
