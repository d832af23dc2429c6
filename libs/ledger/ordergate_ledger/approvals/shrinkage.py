"""How the positions that a request would trade have shrunk since its approvers were asked."""

from collections.abc import Iterator

from ordergate_contracts.messages.terms import Side
from ordergate_contracts.messages.verdicts import Verdict
from ordergate_contracts.models import Model
from ordergate_contracts.users import SYSTEM
from ordergate_contracts.values import plain, usd
from ordergate_domain.book.exposure import Book
from ordergate_domain.book.holding import Holding, with_holdings
from ordergate_domain.risk.obligations import with_less_cover
from ordergate_ledger.db.database import Session

# An approver's edit is checked too, in their name, and asks nobody anew.
_SINCE_ASKED = """
    SELECT run_id, book->'holdings' AS holdings, (
        SELECT coalesce(json_agg(json_build_array(symbol, side)), '[]') FROM (
            SELECT symbol, side FROM orders
            WHERE account = book->>'account' AND released_at > asked.at AND parent_id IS NULL
              AND opening_quantity < quantity AND (ended_at IS NULL OR filled_quantity > 0)
            UNION
            SELECT symbol, side FROM orders
            WHERE account = book->>'account' AND ended_at > asked.at AND parent_id IS NOT NULL
              AND filled_quantity > 0) AS exits) AS exits
    FROM (
        SELECT DISTINCT ON (run_id) run_id, at, detail->'book' AS book FROM events
        WHERE run_id = ANY(%(ids)s) AND kind = 'checked' AND actor = %(system)s
        ORDER BY run_id, seq DESC) AS asked"""


class Shrinkage(Model):
    holdings: dict[str, Holding]  # when the request was last opened
    # Since then. A position may have come, been shown to an approver, and gone again.
    exits: set[tuple[str, Side]]

    def warnings(self, verdict: Verdict, book: Book) -> Iterator[str]:
        """One for each order that opens, or obliges, more than an approver may have seen."""
        actions, now = verdict.actions, book.holdings
        for order in with_less_cover(actions, self.holdings, book, verdict.marks):
            yield (
                f"{order.target} has less cover than when this was asked: writing it would now "
                f"oblige {usd(order.opening_usd(order.side_and_quantity()[1]))}"
            )
        turns = zip(with_holdings(actions, self.holdings), with_holdings(actions, now), strict=True)
        for (order, before), (_, after) in turns:
            side, quantity = order.side_and_quantity()
            least = 0 if (order.target, side) in self.exits else before.opens(side, quantity)
            if (opens := after.opens(side, quantity)) > least:
                yield (
                    f"the position in {order.target} has shrunk since this was asked: {side}ing "
                    f"{plain(quantity)} would now go {'long' if side == 'buy' else 'short'} "
                    f"by {plain(opens)}"
                )


async def of_runs(session: Session, run_ids: list[str]) -> dict[str, Shrinkage]:
    rows = await session.rows(_SINCE_ASKED, ids=run_ids, system=SYSTEM)
    return {row["run_id"]: Shrinkage.model_validate(row) for row in rows}
