"""Orders as an operator looks them up."""

from ordergate_contracts.models import Model
from ordergate_domain.audit.free_text import ORDER_TOOL
from ordergate_domain.orders.order import Order
from ordergate_ledger.db.database import Session
from ordergate_ledger.db.paging import Page, of_agents, read_page
from ordergate_ledger.orders.orders import WORKING


class HaltedOrders(Model):
    """What has become of the orders that the halts in force were to cancel."""

    cancelled: int
    filled_first: int
    not_cancelled: int


async def of_halts(session: Session, agents: list[str] | None) -> HaltedOrders:
    row = await session.row(
        f"""SELECT count(*) FILTER (WHERE NOT {WORKING} AND status <> 'filled') AS cancelled,
                   count(*) FILTER (WHERE status = 'filled') AS filled_first,
                   count(*) FILTER (WHERE {WORKING}) AS not_cancelled
            FROM orders
            WHERE order_id = ANY(ARRAY(SELECT unnest(order_ids) FROM halts WHERE in_force))
              AND {of_agents(agents)}""",
        agents=agents,
    )
    return HaltedOrders.model_validate(row)


async def page_of(
    session: Session,
    page: Page,
    agents: list[str] | None,
    working: bool | None,
    **equal: str | None,
) -> tuple[list[Order], str | None]:
    source = "orders"
    if working is not None:
        source = f"(SELECT * FROM orders WHERE {'' if working else 'NOT'} {WORKING}) AS orders"
    rows, cursor = await read_page(session, source, page, agents, {}, **equal)
    return [Order.model_validate(row) for row in rows], cursor


async def last_ended(
    session: Session, account: str, agents: list[str] | None, limit: int
) -> list[Order]:
    rows = await session.rows(
        f"""SELECT * FROM orders WHERE account = %(account)s AND ended_at IS NOT NULL
              AND {of_agents(agents)}
            ORDER BY ended_at DESC, seq DESC LIMIT %(limit)s""",
        account=account,
        agents=agents,
        limit=limit,
    )
    return [Order.model_validate(row) for row in rows]


async def uncertain_accounts(session: Session, agents: list[str] | None) -> list[str]:
    sql = f"""SELECT DISTINCT account FROM orders WHERE status = 'uncertain' AND {of_agents(agents)}
              ORDER BY account"""
    return [row["account"] for row in await session.rows(sql, agents=agents)]


async def confirmed_in(session: Session, run_id: str, agents: list[str] | None) -> list[Order]:
    """The orders of the cards that a run asked its user to confirm. Each has a run of its own."""
    rows = await session.rows(
        f"""SELECT * FROM orders WHERE {of_agents(agents)} AND run_id = ANY(ARRAY(
                SELECT result ->> 'run_id' FROM confirmations
                WHERE run_id = %(id)s AND tool = %(tool)s))
            ORDER BY seq""",
        id=run_id,
        tool=ORDER_TOOL,
        agents=agents,
    )
    return [Order.model_validate(row) for row in rows]
