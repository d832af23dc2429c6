"""Sessions, forms and pages, as any HTTP client meets them."""

import re

import httpx
import pytest

from ordergate_api.console.validator_words import WORDINGS
from ordergate_guardrails.policy import VALIDATORS
from ordergate_runtime.config.agent_versions import publish
from tests.support.stack import action
from tests.support.system.console_sessions import sign_in


@pytest.fixture
async def client(stack):
    url = f"http://127.0.0.1:{stack.port}/console/"
    async with httpx.AsyncClient(base_url=url, trust_env=False, timeout=60) as client:
        yield client


async def test_a_link_signs_in_once_with_a_guarded_cookie_that_is_stored_hashed(gate, client):
    link = (await gate.post("/sign-in-links", user="approver")).json()["url"]

    first = await client.get(f"{link}&next=//elsewhere.example/console/")

    assert first.headers["location"] == "/console/approvals"
    assert re.search("HttpOnly.*SameSite=lax", first.headers["set-cookie"])
    secret = client.cookies["ordergate_session"]
    assert secret not in await gate.everything_stored()
    cookie = {"Cookie": f"ordergate_session={secret}"}
    assert (await gate.http.get("/runs", headers=cookie)).status_code == 401
    client.cookies.clear()
    assert "has been used" in (await client.get(link)).text
    assert (await client.get("book")).headers["location"].startswith("/console/sign-in")


async def test_a_session_ends_with_signing_out_with_its_token_and_with_time(gate, client):
    async def is_in():
        return (await client.get("book")).status_code == 200

    await client.post("sign-out", data={"csrf": await sign_in(gate, client, "trader")})
    assert not await is_in()
    await sign_in(gate, client, "trader")
    await gate.sql("UPDATE sign_ins SET expires_at = now()")
    assert not await is_in()
    await sign_in(gate, client, "trader")
    await gate.post("/users/trader/revoke", user="admin")
    await gate.post("/users", {"name": "trader", "role": "admin"}, "admin")
    assert not await is_in()


async def test_no_form_works_without_its_token_from_another_site_or_for_a_viewer(gate, client):
    run = await gate.hold()
    request = f"approvals/{run['approval']['id']}"
    paths = [f"{request}/{verb}" for verb in ("approve", "reject", "check")]
    paths += ["halt", "resume", "run", f"runs/{run['id']}/cancel", f"runs/{run['id']}/for-real"]
    form = {"fingerprint": run["approval"]["fingerprint"], "keep.0": "on", "reason": "x"}
    viewers_token = await sign_in(gate, client, "viewer")
    as_viewer = [await client.post(path, data=form | {"csrf": viewers_token}) for path in paths]
    token = await sign_in(gate, client, "admin")

    assert {response.status_code for response in as_viewer} == {403}
    for path in (*paths, "sign-out", "sign-in"):
        for given, headers in [
            ("", {}),
            (viewers_token, {}),
            (token, {"Sec-Fetch-Site": "same-site"}),
        ]:
            response = await client.post(path, data=form | {"csrf": given}, headers=headers)
            assert (response.status_code, "out of date" in response.text) == (403, True), path
    assert (await client.get(f"{request}/approve")).status_code in (404, 405)
    assert (await gate.run(run, bool))["status"] == "awaiting_approval"


async def test_every_page_renders_for_every_kind_of_run_under_a_strict_policy(stack, client):
    draft = stack.config / "agents" / "external" / "versions" / "v2.yaml"
    draft.write_text(draft.with_name("v1.yaml").read_text().replace("minutes: 30", "minutes: null"))
    publish(stack.config, "external", message="No deadline", author="tests", activate=True)
    await stack.start()
    await sign_in(stack, client, "admin")
    agents = [each["name"] for each in (await stack.get("/agents"))["items"]]
    for name in agents:
        for example in (await stack.get(f"/agents/{name}/examples"))["items"]:
            await stack.post(f"/agents/{name}/invoke", example["signal"])
    await stack.post("/agents/portfolio_rebalancer/invoke", {"input": "Rebalance, somehow"})
    await stack.invoke("junk", action("NaN"), action(id="a2", target="NOPRICE"))
    await stack.invoke(input="Pay GB82WEST12345698765432")
    await stack.invoke({"id": "h", "action": "HOLD", "target": "tech", "requires_approval": True})
    await stack.decide(await stack.hold(), action_ids=["nope"])
    await stack.post(f"/runs/{(await stack.hold())['id']}/cancel")

    paths = ["approvals", "runs", "runs?dry=1", "book", "policies/default", "policies/trading_fx"]
    paths += [path for name in agents for path in (f"agents/{name}", f"run?agent={name}&example=1")]
    paths += [f"runs/{each['id']}" for each in await stack.listed("/runs")]
    paths += [f"approvals/{each['id']}" for each in await stack.listed("/approvals", status="all")]
    for path in paths:
        response = await client.get(path)
        assert response.status_code == 200, path
        assert (
            "default-src 'none'; script-src 'self'" in response.headers["content-security-policy"]
        )
        assert not re.search(r"\sstyle=|\son\w+=|<script(?![^>]*src=)", response.text), path
    assert "<ins>+hitl_timeout_minutes: null</ins>" in (await client.get("agents/external")).text
    assert (await client.get("runs/nope")).status_code == 404


def test_every_validator_has_its_plain_words():
    assert WORDINGS.keys() == VALIDATORS.keys()
