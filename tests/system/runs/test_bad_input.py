"""Every refusal names its cause, and nothing is dropped in silence."""

import json
import random

from tests.support.stack import action, signal

ADDRESS = "desk.head@example.com"
IBAN = "GB82WEST12345698765432"


def encoded(**more):
    return json.dumps(signal(**more)).encode()


UNREADABLE = [
    (b"not json", "not valid JSON at line 1"),
    (b"\xff\xfe\xfd", "not valid"),
    (b"[1]", "object"),
    (encoded(dryrun=True), "dryrun: unknown key; did you mean 'dry_run'"),
    (encoded(dry_run="yes"), "dry_run"),
    (encoded(dry_run=True)[:-1] + b', "dry_run": false}', "appears twice"),
    (encoded(id=""), "id"),
    (encoded(id=ADDRESS), "id: must not hold personal data"),
    (encoded(agent="extrnal"), "did you mean 'external'"),
    (encoded(agent="signal_analyzer"), "proposed_actions"),
    (encoded(proposed_actions=None), "proposed_actions: is required"),
    (encoded(input="a\0b"), "input: holds a NUL"),
    (encoded(input="a\ud800b"), "input: holds a NUL or a broken"),
    (encoded(data={"vix": float("nan")}), "data.vix: must be a finite number"),
    (encoded(data=json.loads("[" * 40 + "]" * 40)), "32 levels"),
    (b"[" * 100_000, "32 levels"),
    (encoded(input="x" * 300_000), "256 KB"),
    (encoded(expires_at="tomorrow"), "expires_at"),
    (encoded(sender="admin"), "sender: unknown key"),
]


async def test_http_refuses_an_unreadable_signal_by_name(gate):
    for body, words in UNREADABLE:
        response = await gate.post("/signals", body)

        assert response.status_code in (404, 413, 422), words
        assert response.headers["content-type"] == "application/problem+json"
        assert words in response.json()["detail"]
    assert await gate.sql("SELECT 1 FROM runs") == []


async def test_the_bus_keeps_an_unreadable_signal_as_a_dead_letter_and_goes_on(gate):
    for count, (body, words) in enumerate(UNREADABLE, 1):
        await gate.publish("signals.in", body)

        assert words in (await gate.listed("/dead-letters", count))[0]["cause"]
    await gate.publish("signals.in", signal(id="good"))
    await gate.run_of("good")
    assert len(await gate.orders()) == 1


async def test_a_quantity_that_is_not_finite_is_blocked_by_name(gate):
    for written in ("NaN", '"nan"', '"Infinity"', "1e999", "-5", "true"):
        body = json.dumps(signal(action("HERE"))).replace('"HERE"', written)

        run = (await gate.post("/agents/external/invoke", body.encode())).json()

        assert (run["status"], "quantity" in run["detail"]) == ("blocked", True), written
    assert (await gate.get("/portfolio"))["cash_usd"] == "10000000"


async def test_personal_data_reaches_no_table(gate):
    over_http = await gate.invoke(input=f"Buy AAPL and pay {IBAN}")
    await gate.publish("signals.in", signal(id="bus", data={ADDRESS: [f"ask {ADDRESS}"]}))
    await gate.publish("signals.in", f"broken {ADDRESS}".encode())
    await gate.publish("signals.in", b'{"oops": "desk.head\\u0040example.com"}')
    await gate.decide(await gate.hold(), "reject", reason=f"see {ADDRESS}")
    await gate.decide(await gate.hold(), action_ids=[ADDRESS])
    await gate.invoke(data={"card": 4111111111111111})
    on_the_bus = await gate.run_of("bus")
    await gate.listed("/dead-letters", 2)
    await gate.halt(reason=f"write to {ADDRESS}")

    assert (over_http["reason"], on_the_bus["reason"]) == ("input_blocked", "input_blocked")
    assert over_http["signal"]["input"] == "Buy AAPL and pay [IBAN]"
    stored = await gate.everything_stored()
    assert "4111111111111111" not in stored
    assert (IBAN in stored, "desk.head" in stored, "[EMAIL]" in stored) == (False, False, True)


async def test_the_feed_may_address_only_the_listed_agents(stack):
    await stack.start(feed_agents="signal_analyzer, risk_monitor")

    await stack.publish("signals.in", signal())

    assert "ORDERGATE_FEED_AGENTS" in (await stack.listed("/dead-letters"))[0]["cause"]


async def test_a_feed_cannot_make_us_publish_for_it(gate):
    await gate.publish("signals.in", signal(id="s"), reply_to="control.halt")

    await gate.filled(await gate.run_of("s"))

    assert (await gate.get("/control/status"))["halted"] is False


async def test_junk_on_an_internal_subject_is_a_dead_letter(gate):
    subjects = ["signals.accepted", "signals.screened", "approvals.decided", "dead_letters"]

    for subject in subjects:
        await gate.publish(subject, {"stream": "SIGNALS", "seq": 1})

    letters = await gate.listed("/dead-letters", len(subjects))
    assert sorted(letter["subject"] for letter in letters) == sorted(subjects)


async def test_dry_run_in_the_query_does_not_trade(gate):
    response = await gate.post("/agents/external/invoke", signal(), dry_run="true")

    assert (response.status_code, "dry_run" in response.json()["detail"]) == (422, True)


async def test_a_megabyte_of_noise_is_kept_in_part_and_jams_nothing(stack):
    await stack.start(market_data="bus")

    for subject in ("signals.in", "market.quotes"):
        await stack.publish(subject, random.Random(1).randbytes(1_000_000))

    assert all("(cut from" in each["body"] for each in await stack.listed("/dead-letters", 2))
