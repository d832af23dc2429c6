"""Tokens, roles, lists and errors."""

from tests.support.stack import all_but, signal, until

OPEN = {"/health", "/ready"}


async def test_every_route_but_the_open_ones_needs_a_token(gate):
    paths = (await gate.http.get("/openapi.json")).json()["paths"]

    for path, methods in paths.items():
        for method in methods:
            for headers in ({}, {"Authorization": "Bearer og_wrong"}):
                response = await gate.http.request(method, path, headers=headers)
                assert response.status_code == (200 if path in OPEN else 401), (method, path)
    assert len(paths) > 20


async def test_a_viewer_changes_nothing(gate):
    paths = (await gate.http.get("/openapi.json")).json()["paths"]

    answers = {
        path: await gate.post(path, {}, "viewer")
        for path, methods in paths.items()
        if "post" in methods and path not in ("/sign-in-links", "/tradingview/{secret}")
    }

    assert {answer.status_code for answer in answers.values()} == {403}
    assert (await gate.post("/control/halt", user="trader")).status_code == 403


async def test_a_token_is_stored_hashed_limited_to_its_agents_and_revocable(gate):
    new = {"name": "bot", "role": "trader", "agents": ["signal_analyzer"]}
    gate.tokens["bot"] = (await gate.post("/users", new, "admin")).json()["token"]

    assert gate.tokens["bot"] not in await gate.everything_stored()
    assert (await gate.post("/signals", signal(), "bot")).status_code == 403
    assert (await gate.post("/users", new, "admin")).status_code == 409
    assert (await gate.post("/users", new | {"name": "bus"}, "admin")).status_code == 422
    await gate.post("/users/bot/revoke", user="admin")
    assert (await gate.post("/signals", signal(), "bot")).status_code == 401


async def test_the_last_admin_stays_and_a_revoked_one_is_not_revived_by_a_restart(gate):
    assert (await gate.post("/users/admin/revoke", user="admin")).status_code == 403
    await gate.post("/users", {"name": "root", "role": "admin"}, "admin")
    assert (await gate.post("/users/admin/revoke", user="admin")).status_code == 200

    await gate.stop()
    await gate.start()

    assert (await gate.post("/control/halt", user="admin")).status_code == 401


async def test_lists_page_newest_first_and_filter(gate):
    ids = [(await gate.invoke())["id"] for _ in range(4)] + [(await gate.hold())["id"]]

    first = await gate.get("/executions", limit=3)
    second = await gate.get("/runs", limit=3, cursor=first["next"])

    assert [run["id"] for run in first["items"] + second["items"]] == ids[::-1]
    assert second["next"] is None
    assert len((await gate.get("/runs", status="completed", agent="external"))["items"]) == 4
    assert [each["run_id"] for each in (await gate.get("/approvals"))["items"]] == ids[-1:]


async def test_errors_are_problems_with_a_code(gate):
    expected = {
        "/runs/nope": (404, "not_found"),
        "/runs/a%00b": (422, "bad_input"),
        "/runs?agent=%00": (422, "bad_input"),
        "/runs?limit=501": (422, "bad_input"),
        "/runs?staus=failed": (422, "bad_input"),
        "/runs?cursor=x": (422, "bad_input"),
        "/runs?status=done": (422, "bad_input"),
        "/approvals/nope": (404, "not_found"),
        "/agents/nope": (404, "not_found"),
        "/policies/nope": (404, "not_found"),
        "/portfolio?account=nope": (404, "not_found"),
        "/nowhere": (404, "not_found"),
    }

    for path, (status, code) in expected.items():
        response = await gate.http.get(path, headers=gate.headers("viewer"))
        assert (response.status_code, response.json()["code"]) == (status, code), path


async def test_invoke_answers_202_when_the_wait_passes_first(stack):
    await stack.start(all_but("orchestrator"))
    body = signal()
    del body["id"], body["agent"]

    response = await stack.post("/agents/external/invoke", body, wait=0.1)

    assert (response.status_code, response.json()["status"]) == (202, "running")
    assert (await stack.get("/control/status"))["missing_services"] == ["orchestrator"]


async def test_agents_and_policies_can_be_read(gate):
    assert (await gate.get("/agents/risk_monitor"))["hitl_timeout_minutes"] == 45
    assert (await gate.get("/agents/external/versions"))["items"][0]["active"] is True
    assert (await gate.get("/policies/trading_fx"))["applies_to"] == ["fx"]
    assert len((await gate.get("/agents"))["items"]) == 6
    assert len((await gate.get("/policies"))["items"]) == 6


async def test_a_deleted_consumer_fails_readiness_until_it_is_made_again(gate):
    await gate.js.delete_consumer("SCREENED", "orchestrator")

    assert (await gate.http.get("/ready")).status_code == 503

    async def is_ready():
        return (await gate.http.get("/ready")).status_code == 200

    await until(is_ready)
    assert (await gate.invoke())["status"] == "completed"
