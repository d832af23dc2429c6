"""The sealed record, tampered with as a superuser of the database would."""

import asyncio
import base64
import csv
import hashlib
import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout

import psycopg
import pytest
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from ordergate.client import AsyncClient, BadSignature, verify_order
from ordergate_contracts.errors import BadInput
from ordergate_control.audit_sealing import Sealer
from ordergate_ledger.audit import seals
from ordergate_ledger.db.database import Ledger
from tests.support.commands import exit_status
from tests.support.stack import ADMIN_TOKEN, action, all_but, until
from tests.support.stand_ins.model_server import Call, Reply
from tests.support.system.audit import (
    AS_SUPERUSER,
    OTHER_SEED,
    OURS,
    SEED,
    THEIRS,
    seal_all,
    tamper,
)

NOTE = "INSERT INTO events (kind, actor, detail) VALUES ('note', 'tests', '{}')"


@pytest.fixture
def audit(stack, monkeypatch):
    """`ordergate audit`, through ORDERGATE_API_URL. With --json, it gives the parsed answer."""
    monkeypatch.setenv("ORDERGATE_API_URL", f"http://127.0.0.1:{stack.port}")
    monkeypatch.setenv("ORDERGATE_TOKEN", ADMIN_TOKEN)
    monkeypatch.chdir(stack.folder)
    stack.settings["signing_key"] = SEED

    async def run(words, exits=0):
        monkeypatch.setattr(sys, "argv", ["ordergate", "audit", *words.split()])
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            status = await asyncio.to_thread(exit_status)
        assert status == exits, (words, out.getvalue(), err.getvalue())
        return json.loads(out.getvalue()) if "--json" in words else out.getvalue() + err.getvalue()

    return run


async def test_an_order_is_explained_and_every_tampering_with_it_is_named(stack, model, audit):
    llm = {"provider": "anthropic", "model": "claude-sonnet-4-6"}
    stack.add_agent("mine", llm=llm, tools=["get_price"])
    await stack.start(all_but("control"))
    proposal = {"proposed_actions": [action(50, requires_approval=True, stop_loss=125)]}
    model.queue(Reply(calls=[Call("get_price", {"symbol": "AAPL"})]), Reply(proposal))
    said = "AAPL broke out;=1+1 \x1b[2J \u2028 é"
    run_id = await stack.accept({"id": "s-1", "agent": "mine", "input": said, "data": {"x": 1e-7}})
    run = await stack.run(run_id, lambda run: run["approval"])
    await stack.decide(run, edits={"a1": {"quantity": 20}})
    run = await stack.run(
        run, lambda r: [o["status"] for o in r["orders"]] == ["filled", "accepted"]
    )
    order_id, stop_id = (order["order_id"] for order in run["orders"])
    resting = (await stack.invoke(action(limit_price=130)))["orders"][0]["order_id"]
    await stack.listed("/orders", 2, status="accepted")
    await stack.halt(reason="Fire drill")
    await stack.listed("/orders", status="cancelled")
    await stack.stop()
    await stack.start(["api"])

    assert (await audit(f"explain {order_id} --json"))["sealed"] is False
    assert "Nothing is sealed" in await audit("verify --save-head head.json", exits=1)
    async with Ledger(stack.postgres_url) as ledger:
        await Sealer(ledger, OURS).register()
    await seal_all(stack)
    await stack.sql("SELECT nextval('events_seq_seq')")  # a gap, as a rollback leaves
    for _ in range(2):
        await stack.sql(f"{NOTE}; {NOTE}")
        await seal_all(stack)

    story = await audit(f"explain {order_id} --json")
    assert (story["sealed"], story["signal"]["input"], story["agent_version"]) == (True, said, "v1")
    assert story["usage"] == run["usage"]
    assert story["tool_calls"] == [
        {"tool": "get_price", "success": True, "arguments": {"symbol": "AAPL"}}
    ]
    assert (story["approved_by"], story["edited_by"]) == (["approver"], ["approver"])
    assert (story["policy_hash"], story["trace_id"]) == (run["policy_hash"], run["trace_id"])
    assert [(f["filled_quantity"], f["average_price"]) for f in story["fills"]] == [
        ("20", "131.88")
    ]
    words = await audit(f"explain {stop_id}-2")
    assert f"protective stop of {order_id}" in words
    assert "quantity from 50 to 20" in words
    assert "\x1b" not in words
    assert "Fire drill; the OMS was asked to cancel it" in await audit(f"explain {resting}")
    assert "no order" in await audit("explain NOPE", exits=2)

    rows = await stack.sql("SELECT kind, min(seq) AS seq FROM events GROUP BY kind")
    at = {row["kind"]: row["seq"] for row in rows}
    voted, gap, last = at["voted"], at["note"] - 1, at["note"] + 3
    intact = await audit("verify --save-head head.json --json")
    assert (intact["sealed"], intact["unsealed"], intact["seals"]) == (last - 1, 0, 3)

    def change(kind, assignment):
        return f"UPDATE events SET {assignment} WHERE seq = {at[kind]}", "changed", at[kind]

    def move(seq, to):
        return f"""WITH old AS (DELETE FROM events WHERE seq = {seq} RETURNING *)
            INSERT INTO events OVERRIDING SYSTEM VALUE
            SELECT {to}, run_id, at, kind, actor, detail FROM old;"""

    forge = "INSERT INTO events OVERRIDING SYSTEM VALUE VALUES ({}, null, now(), 'x', 'x', '1')"
    of_run, middle_seal = f"run_id = '{run_id}'", f"first_seq = {gap + 1}"
    cut = (
        f"DELETE FROM events WHERE seq > {last - 2}; DELETE FROM seals WHERE first_seq > {gap + 1}"
    )
    for statement, kind, seq in [
        change("voted", "actor = 'approver2'"),
        change("voted", "kind = 'approved'"),
        change("voted", "run_id = NULL"),
        change("voted", "at = at + '1 microsecond'"),
        change("voted", "at = 'infinity'"),
        change("voted", "detail = '[1e999]'"),
        change("voted", "detail = (repeat('[', 3000) || repeat(']', 3000))::json"),
        change("received", """detail = (detail::jsonb || '{"signal": null}')::json"""),
        change("planned", "detail = (detail::jsonb - 'output')::json"),
        (f"DELETE FROM events WHERE seq = {voted}", "removed", voted),
        (f"DELETE FROM events WHERE seq = {last}", "removed", last),
        (move(voted, gap) + move(voted + 1, voted) + move(gap, voted + 1), "reordered", voted),
        (move(voted, last + 9), "reordered", voted),
        (forge.format(gap), "inserted", gap),
        (forge.format(-5), "inserted", -5),
        (
            f"UPDATE steps SET step = replace(step::text, '131.88', '99')::json WHERE {of_run}",
            *("changed", at["tool_called"]),
        ),
        (f"DELETE FROM steps WHERE {of_run} AND place = 1", "changed", at["model_called"]),
        (
            f"INSERT INTO steps SELECT run_id, 9, step FROM steps WHERE {of_run} AND place = 2",
            *("inserted", at["received"]),
        ),
        (f"UPDATE seals SET digests = sha256('') WHERE {middle_seal}", "changed", gap + 1),
        (f"UPDATE seals SET at = now() WHERE {middle_seal}", "changed", gap + 1),
        (f"DELETE FROM seals WHERE {middle_seal}", "removed", gap),
        (f"UPDATE signing_keys SET public_key = '{THEIRS.public_key}'", "untrusted_key", 1),
        (cut, "cut", last - 1),
    ]:
        await tamper(stack, statement)
        fault = (await audit("verify --head head.json --json", exits=1))["fault"]
        assert (fault["kind"], fault["seq"]) == (kind, seq), (statement, fault)

    await tamper(stack, change("voted", "actor = 'approver2'")[0])
    assert "cannot be believed" in await audit(f"explain {order_id}", exits=1)
    await tamper(
        stack, f"INSERT INTO events VALUES (DEFAULT, '{run_id}', now(), 'checked', '', '{{}}')"
    )
    assert "not as Ordergate writes" in await audit(f"explain {order_id}", exits=1)
    for signer, kind in [(THEIRS, "untrusted_key"), (OURS, "rewritten")]:
        await tamper(stack, change("voted", "actor = 'approver2'")[0] + "; DELETE FROM seals")
        await seal_all(stack, signer)
        await audit("verify")  # which is why heads are saved
        found = await audit("verify --head head.json --save-head head.json --json", exits=1)
        assert (found["fault"]["kind"], found["head"]) == (kind, None)
        await audit(f"verify --key {OURS.key_id}", exits=int(signer is THEIRS))

    await tamper(stack, "")
    await audit("export -o all.jsonl")
    await audit(f"export -o run.jsonl --run {run_id}")
    table = list(csv.DictReader(io.StringIO(await audit(f"export --format csv --run {run_id}"))))
    assert {(row["run_id"], row["seal"]) for row in table} == {(run_id, "sealed")}
    assert "broke out;'=1+1" in table[0]["detail"]
    span = f"--since {table[1]['at']} --until {table[3]['at']}"
    everything = csv.DictReader(io.StringIO(await audit("export --format csv")))
    within = [row for row in everything if table[1]["at"] <= row["at"] < table[3]["at"]]
    assert (await audit(f"export -o some.csv {span} --json"))["events"] == len(within) >= 2
    await stack.stop()

    assert await audit("verify all.jsonl --head head.json --json") | {"warnings": 0} == intact | {
        "warnings": 0
    }
    assert (await audit("verify run.jsonl --extract --json"))["sealed"] == len(table)
    assert "add --extract" in await audit("verify run.jsonl", exits=2)
    assert "filtered" in await audit("verify run.jsonl --head head.json", exits=2)
    assert "some.csv:1: is not a JSON object" in await audit("verify some.csv", exits=2)
    export = stack.folder / "all.jsonl"
    whole = export.read_text()
    export.write_text(whole.replace('"actor":"approver"', '"actor":"admin"'))
    assert "was changed" in await audit("verify all.jsonl", exits=1)
    export.write_text("".join(whole.splitlines(keepends=True)[:-4]))
    assert "cut short" in await audit("verify all.jsonl", exits=1)


async def test_a_late_commit_is_waited_for_and_replicas_make_one_chain(stack, audit, monkeypatch):
    monkeypatch.setattr(seals, "_WRITER_POLLS", 2)
    await stack.start(["api"])
    await seal_all(stack)  # which adds its key
    async with (
        Ledger(stack.postgres_url) as ledger,
        await psycopg.AsyncConnection.connect(stack.postgres_url) as slow,
    ):
        sealers = [Sealer(ledger, OURS) for _ in range(3)]
        await seal_all(stack)
        for end in (slow.commit, slow.rollback):
            await slow.execute(NOTE)
            await stack.sql(NOTE)
            await sealers[0].run_once()
            assert (await audit("verify --json"))["unsealed"] == 1
            await end()
            await seal_all(stack)
            assert (await audit("verify --json"))["unsealed"] == 0

        async def write():
            for number in range(15):
                await slow.execute(f"{NOTE}; {NOTE}")
                await (slow.rollback if number % 5 == 0 else slow.commit)()

        async def seal(sealer):
            while not writing.done():
                await sealer.run_once()

        writing = asyncio.create_task(write())
        await asyncio.gather(writing, *map(seal, sealers))

        # Seals that are made between two pages must not show in the later one.
        await stack.sql(f"{NOTE}; {NOTE}; {NOTE}")
        at_once = (await stack.get("/audit/records"))["items"]
        page = await stack.get("/audit/records", limit=2)
        paged = page["items"]
        await stack.sql(NOTE)
        await seal_all(stack)
        while page["next"]:
            page = await stack.get("/audit/records", limit=1, cursor=page["next"])
            paged += page["items"]
        assert paged == at_once

        await stack.sql(f"{NOTE};" * 1200)
        await seal_all(stack)
        found = await audit("verify --json")
        (stored,) = await stack.sql("SELECT count(*) FROM events")
        assert (found["sealed"], found["unsealed"]) == (stored["count"], 0)

        await sealers[0].run_once()
        await stack.sql(f"{AS_SUPERUSER} DELETE FROM seals")
        await sealers[0].run_once()
        assert "Control saw seals vanish" in await audit("verify")


async def test_orders_verify_in_any_language_and_a_key_is_rotated(stack, audit):
    await stack.start(all_but("gateway"))
    await stack.invoke()
    await stack.orders()
    message = await stack.js.get_msg("ORDERS", 1)

    (key,) = (await stack.get("/keys"))["items"]
    key_id, signature = message.headers["Ordergate-Signature"].split(".")
    raw = base64.urlsafe_b64decode(key["public_key"])
    assert key_id == key["key_id"] == hashlib.sha256(raw).hexdigest()[:32]
    public_key, proof = Ed25519PublicKey.from_public_bytes(raw), base64.urlsafe_b64decode(signature)
    public_key.verify(proof, message.data)
    with pytest.raises(InvalidSignature):
        public_key.verify(proof, message.data.replace(b'"buy"', b'"sell"'))

    await until(lambda: stack.sql("SELECT 1 FROM seals"))
    await audit("verify --save-head head.json")
    assert "signs the orders and seals" in await audit(f"keys --retire {key_id}", exits=1)
    await stack.stop()
    await stack.start(["api", "control", "orchestrator"], signing_key=OTHER_SEED)
    assert "yet to report on 1 " in await audit(f"keys --retire {key_id}", exits=1)
    async with AsyncClient() as client:
        order = verify_order(message.data, message.headers, await client.public_keys())
        await audit(f"keys --retire {key_id} --force")
        with pytest.raises(BadSignature, match="not a trusted key"):
            verify_order(message.data, message.headers, await client.public_keys())
    assert order["symbol"] == "AAPL"
    assert "retired" in await audit("keys")

    await stack.start(["gateway"])
    (letter,) = await stack.listed("/dead-letters")
    assert "not a trusted key" in letter["cause"]
    assert await stack.sql("SELECT 1 FROM intents") == []
    await until(lambda: stack.sql("SELECT 1 FROM seals WHERE key_id = %s", THEIRS.key_id))
    await audit("verify --head head.json", exits=1)
    found = await audit(f"verify --head head.json --key {THEIRS.key_id} --json")
    assert found["key_ids"] == sorted([OURS.key_id, THEIRS.key_id])
    async with Ledger(stack.postgres_url) as ledger:
        with pytest.raises(BadInput, match="has been retired"):
            await Sealer(ledger, OURS).register()
