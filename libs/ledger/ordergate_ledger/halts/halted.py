"""The runs that a halt ended and the orders that it was to cancel: the first few, and a count."""

from ordergate_domain.orders.order import Order
from ordergate_ledger.db.database import Session
from ordergate_ledger.db.paging import of_agents
from ordergate_ledger.orders.orders import WORKING
from ordergate_ledger.runs.runs import Run, find_all


async def runs(
    session: Session, halt_id: str, agents: list[str] | None, limit: int
) -> tuple[list[Run], int]:
    rows = await session.rows(
        f"""SELECT id, count(*) OVER () AS count FROM runs
            WHERE id = ANY(ARRAY(SELECT unnest(run_ids) FROM halts WHERE id = %(id)s))
              AND {of_agents(agents, "runs")}
            ORDER BY verdict IS NULL, seq LIMIT %(limit)s""",
        id=halt_id,
        agents=agents,
        limit=limit,
    )
    of_id = await find_all(session, [row["id"] for row in rows])
    return [of_id[row["id"]] for row in rows], rows[0]["count"] if rows else 0


async def orders(
    session: Session, halt_id: str, agents: list[str] | None, limit: int
) -> tuple[list[Order], int]:
    """Those that can still fill come first, and then those that filled."""
    rows = await session.rows(
        f"""SELECT *, count(*) OVER () AS count FROM orders
            WHERE order_id = ANY(ARRAY(SELECT unnest(order_ids) FROM halts WHERE id = %(id)s))
              AND {of_agents(agents)}
            ORDER BY NOT {WORKING}, filled_quantity = 0, seq LIMIT %(limit)s""",
        id=halt_id,
        agents=agents,
        limit=limit,
    )
    return [Order.model_validate(row) for row in rows], rows[0]["count"] if rows else 0
