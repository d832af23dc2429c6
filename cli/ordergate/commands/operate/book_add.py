"""`book add`."""

import re
from dataclasses import asdict, dataclass
from typing import Annotated
from uuid import uuid4

from ordergate.commands.operate.book import Account, account_path, type_named
from ordergate.commands.options import argument, option
from ordergate.commands.session import Session
from ordergate.failures import Refused
from ordergate.views import book_view
from ordergate_contracts.errors import BadInput, quoted, suggest

# The keys that each type's words fill, in order. A ratio is `new` and `old`.
_WORDS = {
    "deposit": ("amount", "currency"),
    "withdrawal": ("amount", "currency"),
    "dividend": ("symbol", "amount", "currency"),
    "interest": ("amount", "currency"),
    "fee": ("amount", "currency"),
    "trade": ("side", "quantity", "symbol", "price", "currency"),
    "split": ("symbol", "ratio"),
    "symbol_change": ("symbol", "new_symbol"),
    "exercise": ("symbol", "quantity"),
    "assignment": ("symbol", "quantity"),
    "expiry": ("symbol", "quantity"),
    "adjustment": (),
    "reversal": ("reverses",),
}
_RATIO = re.compile(r"([\d.,]+)(?::|-for-)([\d.,]+)")


@dataclass(frozen=True)
class Fields:
    symbol: Annotated[str | None, option("TICKER", "What it is about.")] = None
    side: Annotated[str | None, option("WORD", "buy or sell.")] = None
    quantity: Annotated[str | None, option("N", "For an adjustment, the change.")] = None
    price: Annotated[str | None, option("N", "A trade's, or a future's final one.")] = None
    cost: Annotated[str | None, option("N", "The average price after an adjustment.")] = None
    amount: Annotated[str | None, option("N", "Of cash.")] = None
    currency: Annotated[
        str | None, option("CODE", "Default: as quoted, or USD. A foreign dividend needs one.")
    ] = None
    fees: Annotated[str | None, option("N", "In all.")] = None
    fee_currency: Annotated[str | None, option("CODE", "Default: the symbol's.")] = None
    new: Annotated[str | None, option("N", "Shares after a split, for each --old.")] = None
    old: Annotated[str | None, option("N", "Shares before a split.")] = None
    new_symbol: Annotated[str | None, option("TICKER", "After a symbol change.")] = None
    reverses: Annotated[str | None, option("ID", "The entry to take back.")] = None
    agent: Annotated[str | None, option("NAME", "Whose P&L a trade counts toward.")] = None
    time: Annotated[str | None, option("TIME", "When it happened. Default: now.")] = None
    note: Annotated[str | None, option("TEXT", "Goes on the record.")] = None
    id: Annotated[str | None, option("ID", "Sent again, an id is booked only once.")] = None


def add(
    session: Session,
    fields: Fields,
    type: Annotated[str, argument("TYPE", "What happened.")],
    words: Annotated[list[str] | None, argument("WORDS", "As above, or as options.")] = None,
    account: Account = "default",
) -> None:
    """Book one thing that happened to the account, and show what it changed.

    \b
      deposit|withdrawal AMOUNT [CURRENCY]       deposit 500,000
      interest|fee AMOUNT [CURRENCY]             fee 12.50 EUR
      dividend SYMBOL AMOUNT [CURRENCY]          dividend MSFT 62
      trade SIDE QUANTITY SYMBOL PRICE           trade sell 1,000 XOM 113.20
      split SYMBOL NEW:OLD                       split NVDA 10:1
      symbol-change SYMBOL NEW_SYMBOL            symbol-change FB META
      exercise|assignment|expiry SYMBOL [QUANTITY]
      adjustment --symbol S --quantity N --cost N, or --amount N
      reversal ID
    """
    from ordergate_domain.book.typed_activity import read_typed, require_currency
    from ordergate_domain.instruments.instrument import Instruments

    _refuse_unknown_options([type, *(words or [])])
    kind, path = type_named(type, tuple(_WORDS), "TYPE"), account_path(account, "activity")
    typed = _with_words(kind, words or [], asdict(fields))
    typed["id"] = f"ent_{uuid4().hex[:16]}" if fields.id is None else fields.id
    activity = read_typed(typed | {"type": kind, "account": account})

    api = session.connect("admin")
    before = api.get("/portfolio", account=account)
    units = {each["symbol"]: each["currency"] for each in before["positions"]}
    require_currency(activity, lambda s: units.get(s) or Instruments().find(s).currency)
    try:
        booking = api.post(path, activity.model_dump(mode="json", exclude_none=True))
    except Refused as refusal:
        if refusal.problem["code"] != "outcome_unknown":
            raise
        detail = (
            f"{refusal}.\nRepeat the command with --id {activity.id}, which books it only once."
        )
        raise Refused(detail, code="outcome_unknown", id=activity.id) from None
    booking |= {"id": activity.id, "type": kind, "changes": None, "uncovered_calls": {}}
    try:
        after = api.get("/portfolio", account=account)
        booking["changes"] = [] if booking["repeated"] else book_view.changes(before, after)
        booking["uncovered_calls"] = book_view.uncovered_calls(after)
    except (Refused, BadInput):
        pass  # it is booked, and a failure would say that nothing had changed
    undo = session.command("book", "add", "reversal", activity.id, *book_view.naming(account))
    session.show(booking, book_view.booking(booking, None if activity.reverses else undo))


def _refuse_unknown_options(words: list[str]) -> None:
    """The parser leaves them among the words, so that a word can be a negative number."""
    for word in words:
        if word.startswith("--"):
            names = [*Fields.__annotations__, "account", "as", "home", "json"]
            hint = suggest(word.partition("=")[0], (f"--{n.replace('_', '-')}" for n in names))
            raise BadInput(f"there is no option {quoted(word)}; {hint}")


def _with_words(
    kind: str, words: list[str], options: dict[str, str | None]
) -> dict[str, str | None]:
    keys = _WORDS[kind]
    if len(words) > len(keys):
        form = " ".join(keys).upper() or "only options, such as --amount"
        raise BadInput(f"{quoted(words[len(keys)])} is one word too many: {kind} takes {form}")
    given = dict(zip(keys, words, strict=False))
    if "ratio" in given:
        if not (ratio := _RATIO.fullmatch(typed := given.pop("ratio"))):
            raise BadInput(f"write the ratio as NEW:OLD, such as 10:1, not {quoted(typed)}")
        given |= {"new": ratio[1], "old": ratio[2]}
    for key in given:
        if options[key] is not None:
            raise BadInput("is given twice, as a word and as an option", (key,))
    for key, value in (options | given).items():
        if value is not None and not value.strip():  # as an unset shell variable is
            raise BadInput("is empty", (key,))
    return options | given
