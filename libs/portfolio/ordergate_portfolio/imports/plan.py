"""Works out the entries that a statement adds to a journal. It reads and stores nothing."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from ordergate_contracts.currencies import major_unit, rounded
from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.json_text import digest
from ordergate_contracts.messages.book import Activity
from ordergate_contracts.messages.statements import (
    ROW_ID,
    ActivityRow,
    PositionRow,
    StatementImport,
)
from ordergate_contracts.values import iso, plain
from ordergate_domain.book.activity import content_hash, entry_for, reversal_of
from ordergate_domain.book.entries import Entry
from ordergate_domain.book.positions import Money, Position, add
from ordergate_domain.book.projection import in_effect, project
from ordergate_domain.orders.order import Order
from ordergate_portfolio.activity import Priced
from ordergate_portfolio.imports.matching import match
from ordergate_portfolio.imports.unreported import Unreported

# How the ids of the adjustments to a statement's positions begin.
POSITIONS_ID = "import-positions-"
# An entry is never dated after the market clock, so a statement's later time goes in an id.
_NUMBERED = re.compile(rf"{POSITIONS_ID}(\d+)(?:-(\d{{1,10}}))?")
_NOTE = "To agree with the broker's statement"
_COST_TOLERANCE = Decimal("1e-6")
_NOTHING = Decimal(0)


@dataclass(frozen=True)
class Journal:
    """What a plan needs of an account, all from one moment."""

    now: datetime
    positions: Mapping[str, Position]
    # Every entry of each symbol that the statement's activity names, or that changed after it.
    history: Sequence[Entry]
    by_id: Mapping[str, Entry]  # those that have an id from the statement
    imports: Mapping[str, datetime]  # earlier adjustments to a statement's positions, by id
    working: Sequence[Order] = ()  # the orders and stops that have left, and may yet fill
    # The orders that had left by the time of the statement's positions, and have later entries.
    open_then: Collection[str] = ()

    @property
    def imported_until(self) -> datetime | None:
        """The time of the last statement of positions that was imported."""
        ours = filter(None, map(_NUMBERED.fullmatch, self.imports))
        if not (last := max(ours, key=lambda name: int(name[1]), default=None)):
            return None
        return datetime.fromtimestamp(int(last[2]), UTC) if last[2] else self.imports[last[0]]

    def after(self, new: Sequence[Entry], until: datetime | None = None) -> dict[str, Position]:
        known = {symbol for entry in self.history for symbol in entry.symbols}
        # A symbol whose history is not needed starts from its stored position.
        touched = {symbol for entry in new for symbol in entry.symbols} - known
        start = defaultdict(Position, {symbol: Position() for symbol in known})
        start.update({s: deepcopy(self.positions[s]) for s in touched & self.positions.keys()})
        entries = in_effect([*self.history, *new])
        if until:
            entries = [each for each in entries if _is_by(each, until)]
        return {**self.positions, **project(entries, start)}


def cash_of(positions: Mapping[str, Position]) -> Money:
    cash: Money = {}
    for position in positions.values():
        for currency, amount in position.cash.items():
            add(cash, currency, amount)
    return cash


@dataclass
class Plan:
    activities: list[Activity] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)  # what each of those becomes
    # The rows that are not booked: `repeated`, `matched`, `in_positions` or `unreported`.
    left_out: Counter[str] = field(default_factory=Counter)
    refused: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def fingerprint(self) -> str:
        """Without ids and times, which may hold the time of asking."""
        return digest(
            [each.model_dump(mode="json", exclude={"id", "time"}) for each in self.activities]
        )


def time_of_positions(statement: StatementImport, now: datetime) -> datetime:
    """A statement's positions include all of its own activity."""
    if not statement.as_of:
        return now
    times = (row.activity.time for row in statement.activity if row.activity.time)
    return max([statement.as_of, *times])


class Planner:
    def __init__(self, statement: StatementImport, journal: Journal, priced: Priced) -> None:
        self._statement, self._journal, self._priced = statement, journal, priced
        self._plan = Plan()
        self._by_id = dict(journal.by_id)
        self._symbols = {*journal.positions, *priced.quotes, *priced.instruments.definitions}

    def plan(self) -> Plan:
        self._add_activity(list(self._new_rows()))
        if self._statement.positions is not None or self._statement.cash is not None:
            self._adjust()
        else:
            self._warn_of_openings()
        return self._plan

    def _new_rows(self) -> Iterator[ActivityRow]:
        until, plan = self._journal.imported_until, self._plan
        # With no earlier statement to start from, its trades would sell what was never bought.
        is_first = self._statement.positions is not None and not until
        seen, unsure = set(), []
        for row in self._statement.activity:
            activity, earlier = row.activity, self._journal.by_id.get(row.activity.id)
            is_made = activity.id.startswith(ROW_ID)
            if activity.id in seen:
                plan.refused.append(f"line {row.line}: the id {quoted(activity.id)} is used twice")
            elif earlier and not is_made and earlier.content_hash != content_hash(activity):
                cause = f"the id {quoted(activity.id)} has been booked with other content"
                plan.refused.append(f"line {row.line}: {cause}")
            elif earlier:
                plan.left_out["repeated"] += 1
            elif is_first or (until and activity.time and activity.time <= until):
                plan.left_out["in_positions"] += 1
                is_near = until and activity.time and until - activity.time < timedelta(hours=8)
                unsure += [row.line] * bool(is_near and not row.has_time_of_day)
            else:
                yield row
            seen.add(activity.id)
        if until and plan.left_out["in_positions"] and self._statement.positions is None:
            plan.warnings.append(
                f"activity up to {iso(until.replace(microsecond=0))} is left out, as the positions "
                "that were last imported are as of then"
            )
        if unsure:
            plan.warnings.append(
                f"{_lines(unsure)}: no time of day, and the same day as the positions that were "
                "imported, which are taken to include it; import newer positions to be sure"
            )

    def _add_activity(self, rows: list[ActivityRow]) -> None:
        made = []
        for row in rows:
            try:
                activity = self._bookable(row)
                made.append((row, activity, self._entry(activity)))
            except BadInput as fault:
                self._plan.refused.append(f"line {row.line}: {fault}")
        layouts = {_layout(row.activity.id) for row in self._statement.activity} - {""}
        # Rows of the same layout are told apart by their ids alone.
        others = [
            entry
            for entry in in_effect(self._journal.history)
            if entry.id not in self._journal.by_id
            and _layout(entry.id) not in layouts
            and not entry.id.startswith(POSITIONS_ID)
        ]
        compared = [
            entry.model_copy(update={"type": "split"}) if row.is_split else entry
            for row, _, entry in made
        ]
        # Ids of the user's own tell their entries apart, and only our orders' fills have none.
        others = others if layouts else [each for each in others if each.order_id]
        matches = match(compared, others, self._journal.working)
        for row, activity, entry in made:
            if entry.id in matches.ids:
                self._plan.left_out["matched"] += 1
                self._add_fees(activity, entry, matches.fees.get(entry.id))
            elif entry.id in matches.unreported:
                self._plan.left_out["unreported"] += 1
            elif row.is_split:
                self._add(self._as_split(row, activity, entry))
            else:
                self._plan.activities.append(activity)
                self._plan.entries.append(entry)
        lines = {entry.id: row.line for row, _, entry in made}
        if waiting := [lines[each] for each in matches.unreported]:
            order_id = matches.unreported[min(matches.unreported, key=lines.__getitem__)]
            self._plan.warnings.append(f"{_lines(waiting)}: left out, as {_may_be_fill(order_id)}")
        if doubtful := [lines[entry.id] for entry in matches.doubtful]:
            self._plan.warnings.append(
                f"{_lines(doubtful)}: booked as a new trade, though the journal has another of "
                "that symbol, side and day, with another quantity or price"
            )

    def _bookable(self, row: ActivityRow) -> Activity:
        activity, now = row.activity, self._journal.now
        if not row.has_time_of_day and activity.time and now < activity.time < now + timedelta(1):
            activity = activity.model_copy(update={"time": now})
        if not activity.symbol:
            return activity
        instrument = self._priced.instruments.find(activity.symbol)
        is_known = instrument.symbol in self._symbols or activity.type in ("trade", "adjustment")
        if is_known and not instrument.unidentified:
            self._symbols.update(filter(None, (instrument.symbol, activity.new_symbol)))
        elif activity.type in ("dividend", "fee") and _layout(activity.id):
            # The cash counts, even where the book knows nothing of who paid it.
            kind = "interest" if activity.type == "dividend" else "fee"
            return activity.model_copy(update={"type": kind, "symbol": None})
        elif not is_known:
            raise BadInput(f"the account has never held {activity.symbol}, and it has no price")
        return activity

    def _entry(self, activity: Activity) -> Entry:
        now, priced = self._journal.now, self._priced
        if not activity.reverses:
            entry = entry_for(activity, priced.instruments, priced.quotes, now, now)
        elif wrong := self._by_id.get(activity.reverses):
            entry = reversal_of(wrong, activity, now)
        else:
            raise BadInput(f"there is no entry {quoted(activity.reverses)}", ("reverses",))
        self._symbols.update(entry.symbols)
        self._by_id[entry.id] = entry
        return entry

    def _add(self, activity: Activity) -> None:
        self._plan.entries.append(self._entry(activity))
        self._plan.activities.append(activity)

    def _add_fees(self, trade: Activity, entry: Entry, fees: Decimal | None) -> None:
        if fees and fees_id(trade) not in self._by_id:
            keys = trade.model_dump(include={"account", "time", "symbol"})
            keys |= {"id": fees_id(trade), "amount": fees, "currency": entry.fee_currency}
            self._add(Activity.read(keys | {"type": "fee", "note": "Not in the order's reports"}))

    def _as_split(self, row: ActivityRow, activity: Activity, entry: Entry) -> Activity:
        own = [each for each in self._plan.entries if entry.symbol in each.symbols]
        history = [each for each in self._journal.history if entry.symbol in each.symbols]
        until = (each for each in in_effect([*history, *own]) if _is_by(each, entry.time))
        old = project(until)[entry.symbol].quantity
        new = old + (entry.quantity or _NOTHING)
        if old * new <= 0:
            cause = f"the book has too little {entry.symbol} for this split, so it is an adjustment"
            self._plan.warnings.append(f"line {row.line}: {cause}")
            return activity
        ratio = {"type": "split", "quantity": None, "new": abs(new), "old": abs(old)}
        return activity.model_copy(update=ratio)

    def _warn_of_openings(self) -> None:
        openings = [each for each in self._journal.history if each.type == "opening"]
        opened = max((each.time for each in openings if each.amount or each.quantity), default=None)
        if (
            opened
            and not self._journal.imports
            and any(e.time < opened for e in self._plan.entries)
        ):
            self._plan.warnings.append(
                "this activity is added to the account's opening balances; if those already "
                "include it, import a file of positions instead"
            )

    def _adjust(self) -> None:
        statement, journal, plan = self._statement, self._journal, self._plan
        as_of, until = time_of_positions(statement, journal.now), journal.imported_until
        time = as_of if as_of < journal.now else None
        is_ahead = as_of > journal.now + timedelta(1)
        if until and as_of < until and (time or is_ahead):
            raise BadInput(
                f"the statement is as of {iso(as_of)}, and the book has been set from a later one, "
                f"as of {iso(until)}; to take this one as current, use --as-of now"
            )
        book = journal.after(plan.entries, time)
        changes = self._changes(book, as_of)
        is_dated = bool(time or is_ahead)
        moves = not until or (as_of > until if is_dated else until > journal.now + timedelta(1))
        if (moves or changes) if is_ahead else (moves and not changes):
            # It changes nothing, but tells later imports that older activity is accounted for.
            stamp = f"-{math.ceil(as_of.timestamp())}" if is_ahead else ""
            number = len(journal.imports) + len(changes) + 1
            changes.append({"amount": _NOTHING, "id": f"{POSITIONS_ID}{number}{stamp}"})
        common = {"account": self._priced.account, "type": "adjustment", "time": time}
        # Two imports at once take the same ids, so the second is a repeat or is refused.
        for number, keys in enumerate(changes, len(journal.imports) + 1):
            line = keys.pop("line", None)
            try:
                if line:
                    self._priced.instruments.identify(str(keys["symbol"]))
                own = {"id": f"{POSITIONS_ID}{number}", "note": _NOTE}
                self._add(Activity.read(common | own | keys))
            except BadInput as fault:
                plan.refused.append(f"line {line}: {fault.cause}" if line else fault.cause)
        later = (each for each in journal.history if time and not _is_by(each, time))
        if count := sum(each.type != "valuation" for each in later):
            plan.warnings.append(
                f"the statement is as of {iso(as_of)}, so the journal's later entries ({count:,}) "
                "still count on top of it; --as-of now takes it as current"
            )

    def _changes(self, book: Mapping[str, Position], as_of: datetime) -> list[dict[str, object]]:
        """All but what the report of a fill would book a second time, which includes its cash."""
        unreported, changes = Unreported(self._journal.working), []
        is_waiting = bool(self._plan.left_out["unreported"])
        # A report with no time of its own is dated when it came, which may be after the statement.
        later: dict[str, Decimal] = {}
        reported: dict[str, Decimal] = {}
        for entry in in_effect(self._journal.history):
            if entry.order_id in self._journal.open_then and entry.time > as_of:
                add(later, entry.symbol, entry.quantity or _NOTHING)
                add(reported, entry.order_id or "", abs(entry.quantity or _NOTHING))
        for change in self._of_positions(book):
            symbol, quantity = str(change["symbol"]), change["quantity"]
            quantity = quantity if isinstance(quantity, Decimal) else _NOTHING
            if quantity == later.get(symbol):
                why = "our orders' later reports have booked just that"
            elif id := unreported.take(symbol, quantity, as_of, reported=reported):
                why = _may_be_fill(id)
            else:
                changes.append(change)
                continue
            is_waiting = True
            self._plan.warnings.append(f"{plain(quantity)} {symbol} is left out, as {why}")
        if is_waiting and self._statement.cash is not None:
            self._plan.warnings.append(
                "the book's cash is left as it is, as that trade has moved it"
            )
            return changes
        return [*changes, *self._of_cash(cash_of(book))]

    def _of_positions(self, book: Mapping[str, Position]) -> Iterator[dict[str, object]]:
        if self._statement.positions is None:
            return
        rows: dict[str, PositionRow] = {}
        for row in self._statement.positions:
            symbol = self._priced.instruments.find(row.symbol).symbol
            if earlier := rows.get(symbol):  # once by its ticker, and once by its ISIN
                row = row.model_copy(
                    update={"quantity": row.quantity + earlier.quantity, "cost": None}
                )
            rows[symbol] = row
        for symbol, row in rows.items():
            held, cost = book.get(symbol, Position()), self._cost(row)
            is_same_cost = cost is None or (
                held.cost_price is not None
                and abs(cost - held.cost_price) <= cost * _COST_TOLERANCE
            )
            if row.quantity != held.quantity or not is_same_cost:
                change = row.quantity - held.quantity or None
                yield {"line": row.line, "symbol": symbol, "quantity": change, "cost": cost}
        for symbol, held in sorted(book.items()):
            if held.quantity and symbol not in rows:
                yield {"symbol": symbol, "quantity": -held.quantity}

    def _cost(self, row: PositionRow) -> Decimal | None:
        """In the unit of the symbol's quotes."""
        instrument = self._priced.instruments.find(row.symbol)
        if row.cost is None or instrument.unidentified:
            return None
        currency, scale = major_unit(row.currency or instrument.currency)
        own_currency, own_scale = major_unit(instrument.currency)
        if currency == own_currency:
            return (
                row.cost
                * scale
                / own_scale
                / (instrument.multiplier if row.is_cost_per_contract else 1)
            )
        self._plan.warnings.append(
            f"line {row.line}: the cost is in {currency}, but {instrument.symbol} is quoted in "
            f"{instrument.currency}, so the cost is left out"
        )
        return None

    def _of_cash(self, book: Money) -> Iterator[dict[str, object]]:
        if self._statement.cash is None:
            self._plan.warnings.append("the statement has no cash, so the book's is left as it is")
            return
        stated: Money = {}
        for unit, amount in self._statement.cash.items():
            currency, scale = major_unit(unit)
            add(stated, currency, rounded(amount * scale, currency))
        for currency in sorted({*stated, *book}):
            if change := stated.get(currency, 0) - book.get(currency, _NOTHING):
                yield {"amount": change, "currency": currency}


def fees_id(trade: Activity) -> str:
    return f"{trade.id[:190]}.fees"


def _may_be_fill(order_id: str) -> str:
    return (
        f"it may be a fill of {order_id} that has not been reported yet; "
        "import the file again once that order has ended"
    )


def _is_by(entry: Entry, time: datetime) -> bool:
    return entry.time <= time or entry.type in ("opening", "redefinition")


def _layout(entry_id: str) -> str:
    """Of the file whose row an id was made from. Any other id has none."""
    return entry_id.split("-")[1] if entry_id.startswith(ROW_ID) else ""


def _lines(lines: Iterable[int]) -> str:
    first, *rest = sorted(set(lines))
    return f"line {first}" + (f" and {len(rest):,} more" if rest else "")
