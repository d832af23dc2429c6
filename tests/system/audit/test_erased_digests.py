"""What stays after an erasure confirms no guess, and what an earlier release sealed still holds."""

import json
import re

import pytest

from ordergate_contracts.json_text import digest
from ordergate_contracts.messages.signals import derived_id
from ordergate_ledger.db.database import Ledger
from tests.support.commands import command
from tests.support.stack import action, signal
from tests.support.stand_ins.model_server import Call, Reply
from tests.support.system.audit import SEED, erase, seal_all, tamper
from tests.support.system.chat import Talk
from tests.support.system.released_home import RELEASED, load_ledger


def parts_of(value):
    """Every value inside it, and each object without its `kind` or a salt."""
    yield value
    if isinstance(value, dict):
        yield {k: v for k, v in value.items() if k not in ("kind", "salt")}
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from parts_of(each)


async def test_even_a_right_guess_at_an_erased_text_cannot_be_confirmed(stack, model, monkeypatch):
    ordergate = command(stack, monkeypatch)
    await stack.start(signing_key=SEED)
    terms = {"symbol": "AAPL", "condition": "above", "threshold": 900, "message": "yes"}
    terms |= {"agent": "signal_analyzer"}
    model.queue(Reply(calls=[Call("create_alert", terms)]), Reply(text="yes"))
    await (talk := Talk(stack)).decide(turn := await talk.say("yes"), "decline")
    sent = signal(action(description="yes"), input="yes", dry_run=True)
    first = (await stack.post("/agents/external/invoke", sent)).json()
    holds = [
        await stack.invoke(action(None, "HOLD", words)) for words in ("yes, of course", "no, never")
    ]
    await stack.stop()
    await stack.start(["api"])
    await seal_all(stack)
    rows = await stack.sql(
        """SELECT detail FROM events UNION ALL SELECT step FROM steps
           UNION ALL SELECT arguments FROM confirmations"""
    )
    known = [part for row in rows for part in parts_of(row["detail"]) if "yes" in str(part)]
    guesses = {digest(part) for part in known} | {digest([[["description"], "yes"]])}
    guesses |= {derived_id(turn["id"], "create_alert", guess).lower() for guess in guesses}
    salts = {row["salt"] for row in await stack.sql("SELECT salt::text FROM events")}

    assert len(await erase(stack)) == 4
    await seal_all(stack)
    await ordergate("audit export -o all.jsonl")

    exported = [json.loads(line) for line in (stack.folder / "all.jsonl").read_text().splitlines()]
    left = await stack.everything_stored() + str(exported)
    assert re.findall(r"(?i).{0,80}\byes\b", left) == []
    assert [guess for guess in guesses if guess in left] == []
    erased = [each for each in exported if "erased" in each.get("detail", ())]
    assert None not in salts
    assert {each["salt"] for each in erased} == {None}
    # The same words were in several events, and left no two digests alike.
    digests = [one for each in erased for one in each["detail"]["erased"].values()]
    assert len(digests) == len(set(digests)) > 4
    prints = await stack.sql(
        "SELECT DISTINCT verdict ->> 'fingerprint' FROM runs WHERE id = ANY(%s)",
        [run["id"] for run in holds],
    )
    assert len(prints) == 1
    assert (await ordergate("audit verify all.jsonl --json"))["erased"] == len(erased)

    # Nor does the ingress tell a right guess from a wrong one, though it still tells other orders.
    for words in ("yes", "no"):
        assert await stack.accept(sent | {"input": words}) == first["id"]
    other = await stack.post("/signals", sent | {"proposed_actions": [action(11)]})
    assert other.json()["code"] == "signal_id_reused"


@pytest.mark.unmigrated
async def test_what_the_last_release_sealed_verifies_and_can_be_erased(stack, monkeypatch):
    ordergate = command(stack, monkeypatch)
    head = RELEASED / "head.json"
    exported = await ordergate(f"audit verify {RELEASED / 'export.jsonl'} --head {head} --json")
    assert exported["sealed"] > exported["erased"] > 0
    load_ledger(stack.postgres_url)
    await stack.sql("UPDATE users SET revoked_at = now() WHERE agents IS NULL AND role <> 'admin'")

    await stack.start(["api"], signing_key=SEED)

    await seal_all(stack)
    upgraded = await ordergate(f"audit verify --head {head} --json")
    assert upgraded["sealed"] > exported["sealed"]
    assert upgraded["erased"] == exported["erased"]
    users = (await stack.get("/users", "admin"))["items"]
    assert [each["role"] for each in users if each["agents"]] == ["trader"]
    repeat = signal(input="an erased word", id="erased", dry_run=True)
    assert (await stack.get(f"/runs/{await stack.accept(repeat)}"))["erased_at"]
    assert "a kept word" in await stack.everything_stored()
    await erase(stack)
    assert "a kept word" not in await stack.everything_stored()
    assert (await ordergate(f"audit verify --head {head} --json"))["erased"] > exported["erased"]
    await tamper(stack, "UPDATE events SET actor = 'somebody' WHERE kind = 'received'")
    assert (await ordergate("audit verify --json", exits=1))["fault"]["kind"] == "changed"


@pytest.mark.unmigrated
async def test_the_upgrade_takes_the_votes_of_tied_and_revoked_users_off_open_requests(stack):
    load_ledger(stack.postgres_url)
    await stack.sql(
        """UPDATE users SET revoked_at = now() WHERE name IN ('approver2', 'trader');
           UPDATE approvals SET approvers_needed = 2, votes = '{bot,approver2,approver,trader}'
           WHERE status = 'pending'"""
    )

    await stack.start(["hitl"])

    async with Ledger(stack.postgres_url) as ledger, ledger.session() as session:
        assert await session.value("SELECT votes FROM approvals") == ["approver"]
        voided = await session.value("SELECT detail FROM events WHERE kind = 'vote_voided'")
    assert voided == {"detail": "the token of bot is tied to agents"}
