"""The balances that accounts opened with, from the record."""

from collections.abc import Collection

from ordergate_domain.book.opening_balances import AccountOpening
from ordergate_ledger.db.database import Session


class Openings:
    """An opening never changes, so each is looked for in the record once."""

    def __init__(self) -> None:
        self._known: dict[str, AccountOpening] = {}

    async def of(self, session: Session, accounts: Collection[str]) -> list[AccountOpening]:
        if unknown := [name for name in accounts if name not in self._known]:
            rows = await session.rows(
                """SELECT (SELECT detail FROM events WHERE run_id IS NULL
                       AND CASE WHEN kind = 'account_opened' THEN detail->>'account' = name END
                       ORDER BY seq LIMIT 1) AS detail
                   FROM accounts WHERE name = ANY(%(names)s)""",
                names=unknown,
            )
            found = (AccountOpening.model_validate(row["detail"]) for row in rows if row["detail"])
            self._known |= {each.account: each for each in found}
        return [self._known[name] for name in accounts if name in self._known]
