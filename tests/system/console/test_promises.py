"""A click does no more than the page said that it would, in Chromium."""

import pytest
from playwright.async_api import expect

from tests.support.stack import action, in_seconds, until
from tests.support.system.browser import button, request_page

PAIR = "BTC/USD"


@pytest.fixture
async def quote(stack):
    """Sets the price, and waits until a check uses it. Above $750,000 two must approve."""
    stack.edit("trading_crypto", _allow_large_orders)
    await stack.start(market_data="bus", as_of=None)

    async def set_price(price):
        body = {"symbol": PAIR, "price": price, "time": in_seconds(0), "adv": 10**6}
        await stack.publish("market.quotes", body)

        async def is_heard():
            run = await stack.invoke(action(1, target=PAIR), dry_run=True)
            return run["notional_usd"] == str(price)

        await until(is_heard)

    await set_price(1000)
    return set_price


def _allow_large_orders(policy):
    strict = ("position_size_limit", "trading_safety_rules")
    policy["output_validators"] = [
        v for v in policy["output_validators"] if v["type"] not in strict
    ]


async def _votes(stack, run):
    return (await stack.run(run, bool))["approval"]["votes"]


async def test_a_fall_in_price_does_not_make_a_first_vote_release_an_edit(stack, quote, people):
    run = await stack.invoke(action(900, target=PAIR))
    page = await people.signed_in("approver", request_page(run))
    await page.get_by_label("Quantity").fill("752")
    await expect(page.locator("#verdict")).to_contain_text("$752,000. It will need a second")
    await people.cut_off(page)
    await quote(996)

    await button(page, "Approve as edited").click()

    await expect(page.locator("#decision-error")).to_contain_text("now needs only one approver")
    await expect(page.locator("#verdict")).to_contain_text("$748,992. Your approval alone")
    assert (await _votes(stack, run), await stack.orders()) == ([], [])
    await button(page, "Approve as edited").click()
    assert (await stack.run(run))["orders"][0]["quantity"] == "752"


async def test_a_vote_just_before_the_click_does_not_make_it_the_last(stack, people):
    await stack.start()
    run = await stack.hold(6000)
    page = await people.signed_in("approver", request_page(run))
    await people.cut_off(page)
    await stack.decide(run, user="approver2")

    await button(page, "Approve").click()

    await expect(page.locator("#decision-error")).to_contain_text("approver2 has approved it")
    await expect(page.locator("#verdict")).to_contain_text("Yours is the second approval")
    assert await _votes(stack, run) == ["approver2"]
    await button(page, "Approve").click()
    assert (await stack.run(run))["status"] == "completed"


async def test_the_button_waits_while_its_new_effect_is_read(stack, people):
    await stack.start()
    run = await stack.hold(6000)
    page = await people.signed_in("approver", request_page(run))
    await page.clock.install(time=0)
    await page.clock.pause_at(3600)

    await stack.decide(run, user="approver2")

    async def is_told():
        await page.clock.run_for(100)
        return "second approval" in await page.locator("#verdict").inner_text()

    await until(is_told)
    assert await page.locator("#approve").is_disabled()
    await page.clock.resume()
    await expect(page.locator("#approve")).to_be_enabled()


async def test_without_the_script_an_edit_that_would_release_asks_again(stack, people):
    await stack.start()
    run = await stack.hold(6000)
    page = await people.signed_in("approver", request_page(run), java_script_enabled=False)
    await page.get_by_label("Quantity").fill("5000")

    await button(page, "Approve").click()

    await expect(page.locator("main")).to_contain_text("BUY 5,000 AAPL")
    assert await _votes(stack, run) == []
    await button(page, "Approve and release").click()
    assert (await stack.run(run))["orders"][0]["quantity"] == "5000"


async def test_a_rise_that_needs_a_second_approver_is_told_and_kept_to(stack, quote, people):
    run = await stack.invoke(action(749, target=PAIR))
    page = await people.signed_in("approver", request_page(run))
    await expect(page.locator("#verdict")).to_contain_text("Your approval alone")
    await quote(1004)
    await expect(page.locator("#verdict")).to_contain_text("It will need a second approver")

    await button(page, "Approve").click()

    await expect(page.locator("#votes")).to_have_text("1 of 2 approvals: approver")
    assert "approved" not in (await stack.run(run, bool))["decision_path"]


async def test_drift_past_the_limit_is_told_first_and_never_ends_the_run(stack, quote, people):
    run = await stack.invoke(action(200, target=PAIR, requires_approval=True))
    live, behind = [await people.signed_in("approver", request_page(run)) for _ in range(2)]
    await people.cut_off(behind)

    await quote(1044)
    await button(behind, "Approve").click()

    for page in (live, behind):
        await expect(page.locator("#verdict")).to_contain_text("approved now. BTC/USD has moved")
        await expect(page.locator("#total")).to_contain_text("$208,800")
        await expect(page.locator("#approve")).to_be_disabled()
    await quote(1010)
    await button(live, "Approve").click()
    assert (await stack.run(run))["status"] == "completed"


async def test_a_vote_that_an_edit_has_voided_is_called_void(stack, people):
    await stack.start()
    run = await stack.hold(6000)
    await stack.decide(run, user="approver2")
    page = await people.signed_in("approver2", request_page(run))

    await stack.decide(run, edits={"a1": {"quantity": 6100}})

    await expect(page.locator("#verdict")).to_contain_text("Your vote is void")
    await expect(page.locator("#votes")).to_have_text("Any vote for this version is void.")
    await expect(page.locator("#approve")).to_have_text("Approve")


@pytest.mark.parametrize(("typed", "sold"), [("50.0", "50"), ("45", "45")])
async def test_a_request_whose_position_shrank_can_be_read_and_decided(stack, people, typed, sold):
    stack.set_account(positions={"AAPL": 60})
    await stack.start()
    run = await stack.invoke(action(50, "SELL", requires_approval=True))
    page, stale = [await people.signed_in(u, request_page(run)) for u in ("approver", "approver2")]
    await people.cut_off(stale)
    await stack.filled(await stack.invoke(action(40, "SELL")))
    await button(page, "Approve").click()
    await expect(page.locator("#why")).to_contain_text("would now go short by 30")

    await button(stale, "Approve").click()
    await expect(stale.locator("#changed")).to_be_visible()
    assert await _votes(stack, run) == []

    await page.get_by_label("Quantity").fill(typed)
    await expect(page.locator("#verdict")).to_contain_text("Your approval alone releases it")
    assert ("Your edit" in await page.locator("#verdict").inner_text()) == (sold != "50")
    await button(page, "Approve as edited").click()
    done = await stack.run(run)
    assert done["orders"][0]["quantity"] == sold
    assert bool(done["approval"]["amendments"]) == (sold != "50")


async def test_a_request_that_cannot_be_priced_now_keeps_its_last_value(stack, people):
    await stack.start()
    run = await stack.hold(50)
    await stack.stop()
    await stack.start(market_data="bus")  # on which nothing has been quoted

    page = await people.signed_in("approver", request_page(run))

    await expect(page.locator("#verdict")).to_contain_text("It cannot be approved now")
    await expect(page.locator("#total")).to_contain_text("$6,594")
    await expect(page.locator(".headline h3")).to_have_text("BUY 50 AAPL")
    await expect(page.locator("#approve")).to_be_disabled()
