"""What each halt in force stopped."""

from dataclasses import dataclass

from ordergate_api.context import Context
from ordergate_api.views import visibility
from ordergate_api.views.run_views import OrderView, RunView, order_view, run_views
from ordergate_contracts.messages.halts import HaltRecord
from ordergate_ledger.halts import halted, halts
from ordergate_ledger.identity.users import User

_MAX_LISTED = 25


@dataclass(frozen=True)
class HaltEffects:
    halt: HaltRecord
    runs: list[RunView]
    run_count: int
    orders: list[OrderView]  # those that can still fill come first
    order_count: int


async def in_force(context: Context, user: User) -> list[HaltEffects]:
    found = []
    async with context.ledger.snapshot() as session:
        for halt in visibility.halts_for(context, user, (await halts.state(session)).halts):
            runs, run_count = await halted.runs(session, halt.id, user.agents, _MAX_LISTED)
            orders, order_count = await halted.orders(session, halt.id, user.agents, _MAX_LISTED)
            views = await run_views(session, user, runs) if runs else []
            found.append(
                HaltEffects(halt, views, run_count, [*map(order_view, orders)], order_count)
            )
    return found
