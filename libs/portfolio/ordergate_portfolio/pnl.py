"""An account's profit and loss since its journal began, by symbol and by agent."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal

from ordergate_contracts.models import Model
from ordergate_contracts.values import Number, cents
from ordergate_domain.book.entries import NO_SYMBOL
from ordergate_domain.book.marks import LastPrices
from ordergate_domain.book.positions import AgentLot, Lot, Money, Position
from ordergate_ledger.book import positions
from ordergate_ledger.db.database import Ledger
from ordergate_portfolio.portfolio import Valued
from ordergate_runtime.concurrency.pacing import paced

_FIGURES = ("realised_pnl_usd", "unrealised_pnl_usd", "income_usd", "fees_usd", "total_pnl_usd")
_Figures = tuple[Decimal | None, ...]


class Pnl(Model):
    """In dollars at the latest rates. A figure is None if a price or a rate is missing."""

    realised_pnl_usd: Number | None  # before fees
    unrealised_pnl_usd: Number | None
    income_usd: Number | None  # dividends and interest
    fees_usd: Number | None
    total_pnl_usd: Number | None


class SymbolPnl(Pnl):
    symbol: str | None  # None: interest and fees that belong to no symbol


class AgentPnl(Pnl):
    agent: str | None  # None: opening balances, and what was traded elsewhere


class AccountPnl(Pnl):
    account: str
    symbols: list[SymbolPnl]
    agents: list[AgentPnl]


async def read_pnl(ledger: Ledger, valued: Valued) -> AccountPnl:
    async with ledger.session() as session:
        stored = await positions.read(session, valued.book.account, None)
    by_symbol: dict[str, _Figures] = {}
    by_agent: defaultdict[str, list[_Figures]] = defaultdict(list)
    async for symbol, position in paced(sorted(stored.positions.items())):
        last = stored.prices.marks.get(symbol)
        mark = (
            valued.book.mark(symbol, valued.marks)
            if symbol in valued.marks
            else (last.usd if last else None)
        )
        lots = list(position.lots.values())
        if symbol != NO_SYMBOL or any(lot.fees or lot.income for lot in lots):
            by_symbol[symbol] = _figures(position, lots, position, mark, stored.prices)
            for agent, lot in position.lots.items():
                by_agent[agent].append(_figures(lot, [lot], position, mark, stored.prices))
    return AccountPnl(
        account=valued.book.account,
        **_summed(by_symbol.values()),
        symbols=[SymbolPnl(symbol=s or None, **_summed([each])) for s, each in by_symbol.items()],
        agents=[AgentPnl(agent=a or None, **_summed(each)) for a, each in sorted(by_agent.items())],
    )


def _figures(
    held: Lot, lots: list[AgentLot], position: Position, mark: Decimal | None, prices: LastPrices
) -> _Figures:
    def in_dollars(amounts: Iterable[Money]) -> Decimal | None:
        return _sum(
            prices.cash_usd(each) if each.keys() <= prices.rates.keys() else None
            for each in amounts
        )

    realised = held.realised_points and prices.unit_usd(held.realised_points, position.spec)
    unrealised: Decimal | None = Decimal(0)
    if held.quantity:
        cost = prices.unit_usd(held.cost_price, position.spec)
        unrealised = None if mark is None or cost is None else held.quantity * (mark - cost)
    income, fees = in_dollars(lot.income for lot in lots), in_dollars(lot.fees for lot in lots)
    return realised, unrealised, income, fees, _sum([realised, unrealised, income, fees and -fees])


def _sum(amounts: Iterable[Decimal | None]) -> Decimal | None:
    listed = list(amounts)
    return None if None in listed else sum(filter(None, listed), Decimal(0))


def _summed(rows: Iterable[_Figures]) -> dict[str, Decimal | None]:
    listed = list(rows)
    totals = (_sum(row[place] for row in listed) for place in range(len(_FIGURES)))
    return {name: total and cents(total) for name, total in zip(_FIGURES, totals, strict=True)}
