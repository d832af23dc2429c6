"""Which runs and orders the halts in force stop."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ordergate_contracts.codes import Code
from ordergate_contracts.messages.actions import Action
from ordergate_contracts.messages.halts import HaltRecord
from ordergate_contracts.messages.violations import Violation
from ordergate_contracts.values import plain
from ordergate_domain.book.holding import Holding, with_holdings


def stopping_run(halts: Iterable[HaltRecord], account: str, agent: str) -> HaltRecord | None:
    """A halt that stops a run whatever it proposes."""
    return next((h for h in halts if h.mode == "halt" and h.applies_to(account, agent)), None)


def check_halts(
    halts: Sequence[HaltRecord],
    account: str,
    agent: str,
    actions: Sequence[Action],
    holdings: Mapping[str, Holding],
) -> Iterator[Violation]:
    """The orders that a halt stops for their symbol, or because they do not only reduce."""
    for action, holding in with_holdings(actions, holdings):
        side, quantity = action.side_and_quantity()
        left = holding.reducible(side)
        for halt in halts:
            is_full = halt.mode == "halt"
            applies = halt.applies_to(account, agent, action.target, action.related)
            if applies and (is_full or quantity > left):
                in_all = holdings.get(action.target, Holding()).reducible(side)
                fix = f" (at most {plain(in_all)} {action.target} would reduce a position)"
                yield Violation(
                    validator="halt",
                    code=Code.HALTED if is_full else Code.REDUCE_ONLY,
                    severity="block",
                    message=str(halt) + ("" if is_full else fix),
                    action_id=action.id,
                    max_quantity=None if is_full else left,
                )
