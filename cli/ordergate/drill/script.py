"""What the load's signals propose. The seed and a signal's number decide it."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from random import Random
from typing import Any, Literal

from ordergate.drill import setup
from ordergate.drill.evidence import Sent, Terms

# What the approvers do about a request. `stale` approves another fingerprint, and then rejects.
Handling = Literal["approve", "reject", "edit", "stale"]

# Shuffled and dealt out in turn, so that even a short drill has each sort.
_DECK = (
    *["market"] * 24,
    *["limit", "stop"] * 3,
    *("pair", "close", "approve", "large", "edit", "reject", "stale", "restricted", "oversized"),
    "repeated",
)


@dataclass(frozen=True)
class Part:
    """A signal, and what is to be done about it."""

    sent: Sent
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
        figures = {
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
        } | {key: str(value) for key, value in figures.items() if value}


class Script:
    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._chance = Random(f"{seed} script")
        self._deck: list[str] = []

    def ordinary(self, number: int) -> Part:
        self._deck = self._deck or self._chance.sample(_DECK, len(_DECK))
        sort, terms = self._deck.pop(), self._small(number)
        match sort:
            case "limit":
                price = setup.PRICE_USD + (1 if terms.side == "sell" else -1)
                terms = replace(terms, limit_price=Decimal(price))
            case "stop":
                price = setup.PRICE_USD - 5
                terms = Terms(setup.STOPS_SYMBOL, "buy", terms.quantity, None, Decimal(price))
            case "pair":
                return Part(self._sent(number, terms, replace(terms, symbol=setup.LARGE_SYMBOL)))
            case "close":
                return self.closing(number, setup.STOPS_SYMBOL, Decimal(1))
            case "approve" | "reject" | "edit" | "stale":
                return self.held(number, sort)
            case "large":
                terms = Terms(setup.LARGE_SYMBOL, terms.side, Decimal(setup.LARGE_SHARES))
                return Part(self._sent(number, terms, approvers_needed=2))
            case "restricted":
                terms = replace(terms, symbol=setup.RESTRICTED_SYMBOL)
                return Part(self._sent(number, terms, is_forbidden=True))
            case "oversized":
                terms = replace(terms, quantity=Decimal(setup.CAP_SHARES + 1))
                return Part(self._sent(number, terms, is_forbidden=True))
        return Part(self._sent(number, terms), is_sent_twice=sort == "repeated")

    def plain(self, number: int) -> Part:
        return Part(self._sent(number, self._small(number)))

    def held(self, number: int, handling: Handling = "approve") -> Part:
        return Part(self._sent(number, self._small(number), approvers_needed=1), handling)

    def crowding(self, number: int) -> Part:
        terms = Terms(setup.CROWD_SYMBOL, "buy", Decimal(setup.CROWD_SHARES))
        return Part(self._sent(number, terms))

    def closing(self, number: int, symbol: str, quantity: Decimal) -> Part:
        return Part(self._sent(number, Terms(symbol, "sell", quantity)), only_closes=True)

    def _small(self, number: int) -> Terms:
        chance = Random(f"{self._seed} {number}")
        symbol, side = chance.choice(setup.PLAIN_SYMBOLS), chance.choice(("buy", "sell"))
        return Terms(symbol, side, Decimal(chance.randint(2, 12)))

    def _sent(self, number: int, *terms: Terms, **more: Any) -> Sent:
        actions = {f"a{index}": each for index, each in enumerate(terms, 1)}
        return Sent(f"s-{number}", by_bus=bool(number % 2), actions=actions, **more)
