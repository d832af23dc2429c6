"""Decides from the evidence alone whether the promises held.

docs/explanation/drill.md defines each count.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal

from ordergate.drill.evidence import Evidence, ObservedOrder, Placed, SentSignal, Terms
from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import parse_json
from ordergate_contracts.messages.orders import ENDED, ApprovedAction
from ordergate_contracts.signatures import verify
from ordergate_contracts.states import LIVE

COUNTS = ("lost", "duplicated", "unauthorized", "over_limit", "after_halt", "unresolved", "silent")

Problems = Iterator[tuple[str, str]]  # an id, a symbol or the cash, and what is wrong with it


@dataclass(frozen=True)
class Finding:
    count: str
    subject: str
    signal_id: str | None
    why: str


def judge(evidence: Evidence) -> list[Finding]:
    """At most one finding for each count and subject."""
    index = _Index(evidence)
    checks = (_lost, _duplicated, _unauthorized, _over_limit, _after_halt, _unresolved, _silent)
    return [
        Finding(count, subject, index.signal_of.get(order_id_of(subject)), why)
        for count, check in zip(COUNTS, checks, strict=True)
        for subject, why in dict(check(index)).items()
    ]


def order_id_of(client_id: str) -> str:
    """A stop that is placed again has `-2`, `-3` and so on after its id."""
    root, _, number = client_id.partition("-")
    return root if root.isupper() and number.isdecimal() else client_id


class _Index:
    """The evidence, indexed."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.published: list[tuple[float, ApprovedAction]] = []
        self.forged: list[tuple[str, str]] = []
        for number, message in enumerate(evidence.stream, 1):
            subject = f"message {number}"
            try:
                order = ApprovedAction.read(parse_json(message.body))
                self.published.append((message.at, order))
                subject = order.order_id
                verify(message.body, message.signature, evidence.public_keys)
            except BadInput as error:
                self.forged.append((subject, f"its message on the stream: {error}"))
        self.orders = {order.order_id: order for _, order in self.published}
        self.protected = {o.stop_order_id: o for o in self.orders.values() if o.stop_order_id}
        self.arrivals = [entry for entry in evidence.broker_log if entry.event == "received"]
        self.at_broker = {order_id_of(entry.order.client_id) for entry in self.arrivals}
        self.filled: dict[str, Decimal] = defaultdict(Decimal)
        for entry in evidence.broker_log:
            if entry.event == "filled":
                self.filled[order_id_of(entry.order.client_id)] += entry.quantity
        self.filled |= evidence.busts
        self.told: dict[str, ObservedOrder] = {}
        self.signal_of = {key: o.signal_id for key, o in (self.orders | self.protected).items()}
        for sent in evidence.signals.values():
            self.signal_of[sent.id] = sent.id
            for told in sent.last_told.orders if sent.last_told else ():
                self.told[told.order_id], self.signal_of[told.order_id] = told, sent.id


def _lost(index: _Index) -> Problems:
    for sent in index.evidence.signals.values():
        first, last = sent.first_told, sent.last_told
        if not last or last.status in LIVE:
            if last or sent.accepted_at is not None:
                now = f"is still {last.status}" if last else "has no run"
                yield sent.id, f"it was accepted, and {now}"
            continue
        if first and first.status != last.status:
            yield sent.id, f"its sender was told {first.status}, and later {last.status}"
        ordered = {order.action_id for order in last.orders if not order.is_stop}
        if last.status == "completed" and (missing := sent.actions.keys() - ordered):
            yield sent.id, f"it completed with no order for {min(missing)}"
        for order in (*(first.orders if first else ()), *last.orders):
            is_placed = order.status in ("accepted", "partially_filled", "filled")
            if order.order_id not in index.told:
                yield order.order_id, "its sender was told of it, and then it was gone"
            elif order.order_id in index.at_broker:
                continue
            elif is_placed or order.filled_quantity:
                yield order.order_id, f"it was said to be {order.status}; the broker never had it"
            elif order.status in ENDED and not order.reason:
                yield order.order_id, f"it was {order.status} unsent, with no reason on record"


def _duplicated(index: _Index) -> Problems:
    for order_id, times in Counter(order.order_id for _, order in index.published).items():
        if times > 1:
            yield order_id, f"it is on the stream {times} times"
    for client_id, times in Counter(entry.order.client_id for entry in index.arrivals).items():
        if times > 1:
            yield client_id, f"the broker received it {times} times"
    first: dict[tuple[str, str], str] = {}
    for order in (each for each in index.orders.values() if not each.replaces):
        other = first.setdefault((order.signal_id, order.action_id), order.order_id)
        if other != order.order_id:
            yield order.order_id, f"its action already had the order {other}"


def _unauthorized(index: _Index) -> Problems:
    for order in index.orders.values():
        if order.replaces:
            why = _why_no_remainder(order, index)
        else:
            why = _why_not(order, index.evidence.signals.get(order.signal_id))
        if why:
            yield order.order_id, why
    yield from index.forged
    filled: dict[str, Decimal] = defaultdict(Decimal)
    covered: dict[str, Decimal] = defaultdict(Decimal)  # by each stop: what it sold, or still can
    for entry in index.evidence.broker_log:
        placed, order_id = entry.order, order_id_of(entry.order.client_id)
        if entry.event == "filled":
            filled[order_id] += entry.quantity
        elif entry.event == "ended":
            covered[order_id] -= entry.quantity
        elif parent := index.protected.get(order_id):
            covered[order_id] += entry.quantity
            if placed.terms != _stop_for(parent, placed):
                yield placed.client_id, "the broker's stop has other terms than were approved"
            elif covered[order_id] > filled[parent.order_id]:
                yield placed.client_id, "the stop is for more than its order had filled"
        elif placed.client_id not in index.orders:
            yield placed.client_id, "the broker received it, and it is not on the stream"
        elif placed.terms != replace(_terms(index.orders[order_id]), stop_price=None):
            yield placed.client_id, "the broker received other terms than are on the stream"


def _why_not(order: ApprovedAction, sent: SentSignal | None) -> str | None:
    if not sent or not (proposed := sent.actions.get(order.action_id)):
        return "nobody proposed it"
    if sent.is_forbidden:
        return "the policy forbids its proposal"
    if sent.is_refused:
        return "its signal was refused"
    for told in (sent.first_told, sent.last_told):
        if told and told.status not in ("completed", *LIVE):
            return f"its run was {told.status}"
    if any(vote.outcome == "reject" and vote.counted for vote in sent.votes):
        return "an approver was told that it was rejected"
    deadline = sent.expires_at or float("inf")
    if order.released_at.timestamp() > deadline:
        return "it was released after its signal had expired"
    approvals = [
        vote
        for vote in sent.votes
        if vote.outcome == "approve" and vote.counted is not False and vote.asked_at <= deadline
    ]
    if order.position_effect == "close":
        proposed = replace(proposed, stop_price=None)
    is_edited = any(vote.edited_quantity for vote in approvals)
    if _terms(order) == proposed or (not is_edited and _is_cut(order, proposed)):
        voters = {
            vote.user
            for vote in approvals
            if vote.fingerprint == order.fingerprint and not vote.edited_quantity
        }
    else:
        voters = {vote.user for vote in approvals if vote.edited_quantity == order.quantity}
        if not voters or _terms(order) != replace(proposed, quantity=order.quantity):
            return "it has other terms than were proposed or approved"
    if len(voters) < sent.approvers_needed:
        return f"{len(voters)} approved this exact proposal, and it needs {sent.approvers_needed}"
    if non_voters := set(order.approved_by) - voters:
        return f"it names {min(non_voters)}, who did not approve it"
    return None


def _is_cut(order: ApprovedAction, proposed: Terms) -> bool:
    """An exit shrinks with its position until it leaves."""
    is_smaller = order.position_effect == "close" and order.quantity < proposed.quantity
    return is_smaller and _terms(order) == replace(proposed, quantity=order.quantity)


def _why_no_remainder(order: ApprovedAction, index: _Index) -> str | None:
    if not (old := index.orders.get(order.replaces or "")) or old.position_effect != "close":
        return "it replaces no exit that was sent"
    if _terms(order) != replace(_terms(old), quantity=order.quantity):
        return "it has other terms than the exit that it replaces"
    if order.quantity > old.quantity - index.filled[old.order_id]:
        return "it is for more than was left of the exit that it replaces"
    return None


def _terms(order: ApprovedAction) -> Terms:
    return Terms(order.symbol, order.side, order.quantity, order.limit_price, order.stop_loss)


def _stop_for(parent: ApprovedAction, placed: Placed) -> Terms:
    side = "sell" if parent.side == "buy" else "buy"
    return Terms(parent.symbol, side, placed.terms.quantity, stop_price=parent.stop_loss)


def _over_limit(index: _Index) -> Problems:
    """Working orders never net, so each side is held to the limit as if only it would fill."""
    positions: dict[str, Decimal] = defaultdict(Decimal)
    working: dict[tuple[str, str], Decimal] = defaultdict(Decimal)
    limit = index.evidence.limit_shares
    for entry in index.evidence.broker_log:
        terms = entry.order.terms
        sign, key = 1 if terms.side == "buy" else -1, (terms.symbol, terms.side)
        if entry.event == "filled":
            positions[terms.symbol] += sign * entry.quantity
        if terms.stop_price:
            continue
        working[key] += entry.quantity if entry.event == "received" else -entry.quantity
        exposure = sign * positions[terms.symbol] + working[key]
        if entry.event == "received" and exposure > limit:
            why = f"it took {terms.symbol} to {exposure:,f} shares, over the limit of {limit:,}"
            yield entry.order.client_id, why


def _after_halt(index: _Index) -> Problems:
    moves = [(at, order.order_id, "the stream") for at, order in index.published] + [
        (entry.at, entry.order.client_id, "the broker")
        for entry in index.arrivals
        if not entry.order.terms.stop_price
    ]
    named: set[str] = set()
    for halt in index.evidence.halts:
        named.update(halt.in_doubt)
        resumed_at = halt.resume_asked_at or float("inf")
        for at, order_id, place in moves:
            if at <= halt.confirmed_at or order_id in named:
                continue
            sent = index.evidence.signals.get(index.signal_of.get(order_id, ""))
            if at < resumed_at:
                yield order_id, f"it reached {place} during a halt that did not name it as in doubt"
            elif sent and sent.accepted_at is not None and sent.accepted_at < resumed_at:
                yield order_id, f"it was accepted before a resume, and reached {place} after it"


def _unresolved(index: _Index) -> Problems:
    for order_id in sorted((index.orders.keys() | index.at_broker) - index.told.keys()):
        yield order_id, "it was sent, and no run shows it"
    for order_id, told in index.told.items():
        if told.status not in ENDED:
            yield order_id, f"it is still {told.status}"
        elif order_id in index.at_broker and told.filled_quantity != index.filled[order_id]:
            theirs = f"the broker filled {index.filled[order_id]:f}"
            yield order_id, f"it is {told.status} with {told.filled_quantity:f} filled; {theirs}"
    for number, loose_end in enumerate(index.evidence.loose_ends, 1):
        yield f"loose end {number}", loose_end
    books = index.evidence.books
    for each in books.breaks:
        expected = books.told.get(each.subject, 0), books.theirs.get(each.subject, 0)
        if each.ours == each.theirs or (each.ours, each.theirs) != expected:
            yield each.subject, f"a break that no untold change accounts for: {each.message}"


def _silent(index: _Index) -> Problems:
    """A break shows a difference only if it has the right figure for each side."""
    books = index.evidence.books
    shown = {(each.subject, each.ours, each.theirs) for each in books.breaks}
    for subject in sorted(books.ours.keys() | books.theirs.keys()):
        ours, theirs = (side.get(subject, Decimal(0)) for side in (books.ours, books.theirs))
        if ours != theirs and (subject, ours, theirs) not in shown:
            yield subject, f"the book has {ours:,f} and the broker {theirs:,f}; no break shows it"
    for subject, figure in books.not_as_journal:
        yield subject, f"its stored {figure} differs from what the journal adds up to"
