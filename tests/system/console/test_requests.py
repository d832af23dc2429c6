"""What a request's page says of prices, votes, edits and orders, in Chromium."""

from playwright.async_api import expect

from tests.support.stack import action, in_seconds, until
from tests.support.system.browser import button, request_page


async def test_a_limit_order_shows_the_live_price_its_time_and_its_drift(stack, people):
    await stack.start(market_data="bus", as_of=None)

    async def quote(price):
        body = {"symbol": "BTC/USD", "price": price, "time": in_seconds(0), "adv": 10**6}
        await stack.publish("market.quotes", body)
        return body["time"]

    async def held():  # the quote may not have been heard yet
        await quote(20_000)
        order = action(1, target="BTC/USD", limit_price=19_900, requires_approval=True)
        return (await stack.invoke(order))["approval"]

    await until(held)
    page = await people.signed_in("approver")
    market = page.locator(".headline .market")
    await expect(market).to_contain_text("Unchanged since asked")

    at = await quote(20_300)

    await expect(market).to_contain_text("20,300.00")
    await expect(market).to_contain_text(f"{at[11:19]} UTC")
    await expect(market).to_contain_text("+1.50% from 20,000.00 when asked")
    await expect(page.locator(".headline")).to_contain_text("19,900.00")


async def test_a_stale_price_is_not_called_the_market(gate, people):
    run = await gate.hold()
    await gate.stop()
    await gate.start(["api"], as_of="2026-06-15T15:00:00Z")  # after the last bar

    page = await people.signed_in("viewer", request_page(run))

    await expect(page.locator(".market dt")).to_have_text("Last price")
    await expect(page.locator(".market .chip")).to_have_text("Stale")


async def test_the_page_follows_who_must_approve_through_edits_votes_and_a_revocation(
    stack, people
):
    await stack.start()
    run = await stack.invoke(action(6600), action(5, id="a2", target="MSFT"))
    page = await people.signed_in("approver", request_page(run))
    why, verdict, quantity = (page.locator(s) for s in ("#why", "#verdict", "[name='quantity.0']"))
    await expect(why).to_contain_text("two approvers")

    await quantity.fill("5,600")
    await expect(verdict).to_contain_text("Your approval alone releases it")
    await expect(why).not_to_contain_text("two approvers")
    await expect(page.locator("#votes")).to_be_empty()
    await expect(page.locator("#found")).to_contain_text("the order is worth $738,528")

    await quantity.fill("6,100")
    await expect(verdict).to_contain_text("It will need a second approver")
    await stack.decide(run, user="approver2")
    await expect(verdict).to_contain_text("The vote of approver2 will be void")
    await button(page, "Undo").click()
    await expect(verdict).to_contain_text("Yours is the second approval")

    await stack.post("/users/approver2/revoke", user="admin")
    await expect(page.locator("#votes")).to_have_text("0 of 2 approvals")
    await expect(page.locator("#queue")).to_contain_text("0 of 2 votes")

    reject = await button(page, "Reject").bounding_box()
    await quantity.fill("6,100")
    await page.locator("[name='keep.1']").uncheck()
    await button(page, "Approve as edited").click()
    await expect(button(page, "Approved")).to_be_disabled()
    assert await button(page, "Reject").bounding_box() == reject

    second = await people.signed_in("admin", request_page(run))
    edits = second.locator("#amendments")
    await expect(edits).to_contain_text("Edited by approver at")
    await expect(edits).to_contain_text("AAPL quantity 6,600 → 6,100; BUY 5 MSFT left out")


async def test_the_preview_refuses_what_the_decision_would(stack, people):
    stack.set_account(positions={"AAPL": 100})
    await stack.start()
    sale = await stack.invoke(action(50, "SELL", requires_approval=True), user="admin")
    page = await people.signed_in("admin", request_page(sale))
    verdict = page.locator("#verdict")

    await page.get_by_label("Quantity").fill("6000")
    await expect(verdict).to_contain_text("neither may be its sender")
    await expect(page.locator("#approve")).to_be_disabled()

    await page.get_by_label("Quantity").fill("150")
    await expect(verdict).to_contain_text("passes policy")
    await stack.halt(scope={"account": "default"}, mode="reduce_only")
    await expect(verdict).to_contain_text("Blocked. Account default is reduce-only")
    await expect(page.locator("#approve")).to_be_disabled()


async def test_a_settled_request_shows_what_became_of_its_orders(stack, people):
    await stack.start(broker="none")
    run = await stack.invoke(action(requires_approval=True), action(20, id="a2", target="MSFT"))
    page = await people.signed_in("approver", request_page(run))
    banner = page.locator(".outcome")
    await button(page, "Approve 2 orders").click()
    await expect(banner).to_contain_text("Now: 2 not filled yet")
    first, second = (order["order_id"] for order in await stack.orders())

    fill = {"status": "filled", "filled_quantity": 10, "average_price": 131.9}
    await stack.publish("orders.reported", fill | {"order_id": first})
    await stack.publish("orders.reported", {"order_id": second, "status": "cancelled"})

    await expect(banner).to_contain_text("Now: 1 filled, 1 cancelled")
    await expect(banner).to_have_class("outcome wait")
    await expect(page.locator("#outcome")).to_contain_text("10 filled at 131.90")
