"""Halting and resuming, in Chromium."""

from playwright.async_api import expect

from tests.support.stack import action
from tests.support.system.browser import button, request_page


async def test_the_dialog_forgets_a_cancelled_attempt_and_never_fails_in_silence(gate, people):
    page = await people.signed_in("approver")
    error = page.locator("#halt .error")
    await button(page, "Halt").click()
    await page.locator("#halt [name=scope]").select_option("symbol")
    await page.locator("#halt [name=mode]").select_option("reduce_only")
    await button(page, "Halt now").click()
    await expect(error).to_contain_text("Trading is not halted.")
    await button(page, "Cancel").click()

    await page.route("**/halt", lambda route: None, times=1)  # it is never answered
    await button(page, "Halt").click()
    await button(page, "Halt now").click()
    await page.keyboard.press("Escape")
    await expect(error).to_be_visible()
    await expect(error).to_contain_text("trading is not halted")
    await button(page, "Halt now").click()

    await expect(page.locator("#halt")).to_be_hidden()
    (halt,) = (await gate.get("/control/status"))["halts"]
    assert (halt["scope"], halt["mode"]) == (None, "halt")


async def test_any_form_that_hangs_says_so_and_can_be_sent_again(gate, people):
    page = await people.signed_in("approver", request_page(await gate.hold()))
    await page.route("**/approve", lambda route: None, times=1)

    await button(page, "Approve").click()
    await expect(page.locator("#decision-error")).to_contain_text("No answer came back")
    await button(page, "Approve").click()

    await expect(page.locator("#outcome")).to_contain_text("Approved by approver")


async def test_resume_lifts_only_the_halt_that_its_dialog_showed(gate, people):
    scope = {"account": "default"}
    await gate.halt(scope=scope, mode="reduce_only", reason="Losses")
    await gate.halt(scope=scope, reason="Bad feed")
    page = await people.signed_in("admin")
    banners = page.locator(".notice.halt b")

    await button(page, "Resume").first.click()
    await gate.halt(scope=scope, reason="The broker is down")
    await expect(banners.first).to_contain_text("The broker is down")
    await button(page, "Yes, resume").click()

    await expect(page.locator("#resume .error")).to_contain_text("Nothing was lifted")
    await expect(page.locator("#resume .error")).to_contain_text("The broker is down")
    await button(page, "Stay halted").click()
    await button(page, "Resume").first.click()
    await button(page, "Yes, resume").click()
    await expect(banners).to_have_text(["Account default is reduce-only: Losses"])


async def test_after_a_halt_approvals_shows_what_was_stopped_and_why(stack, people):
    await stack.start(broker="none")
    await stack.invoke(action(7, limit_price=130))
    await stack.orders()
    page = await people.signed_in("approver")
    await expect(page.get_by_text("All clear")).to_be_visible()
    await page.goto("book")
    held = await stack.hold(50)
    other = await stack.invoke(action(target="MSFT", requires_approval=True))

    await stack.halt(scope={"symbol": "AAPL"}, reason="Bad prints")

    await page.goto(request_page(other))
    await page.get_by_role("link", name="What it stopped").click()
    rows = page.locator(".stopped li")
    await expect(rows.locator(".terms")).to_have_text(["BUY 7 AAPL", "BUY 50 AAPL"])
    await expect(rows.first).to_contain_text("Not cancelled yet")
    await expect(rows.locator(".reason")).to_contain_text(["Bad prints", "Bad prints"])

    await stack.halt(reason="All of it")
    await page.goto("approvals")
    await expect(page.locator(".stopped")).to_contain_text("BUY 10 MSFT")
    await expect(page.get_by_text("All clear")).to_have_count(0)
    await page.get_by_role("link", name="BUY 50 AAPL").click()
    await page.wait_for_url(f"**/runs/{held['id']}")


async def test_the_dialog_says_what_the_chosen_halt_will_do(gate, people):
    page = await people.signed_in("approver")
    await button(page, "Halt").click()
    effect = page.locator("#halt-effect")
    assert (await effect.inner_text()).startswith("In every account: working orders are cancelled")

    await page.locator("#halt [name=mode]").select_option("reduce_only")
    for scope, words in {
        "account default": "In that account only:",
        "agent external": "For that agent only:",
        "symbol": "Only in that symbol, its options, its share classes and the pairs that hold it:",
    }.items():
        await page.locator("#halt [name=scope]").select_option(scope)
        assert (await effect.inner_text()).startswith(f"{words} orders that only reduce")
    assert await page.locator("#halt-title").inner_text() == "Make trading reduce-only"
