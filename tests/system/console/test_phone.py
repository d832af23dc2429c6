"""Nothing that matters is hidden or cut off on a small phone, either way up."""

import pytest
from playwright.async_api import expect

from tests.support.system.browser import button, request_page
from tests.support.system.chat import ABOVE, set_alert
from tests.support.system.tool_calls import asking

_LONG_REASON = "it does not reconcile: the ledger has 110,000 VOD.L, and the broker 105,000"
_IS_UNCOVERED = """element => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    const at = (y) => document.elementFromPoint((left + right) / 2, y);
    return [top + 2, bottom - 2].every((y) => element.contains(at(y)));
}"""


@pytest.mark.parametrize(("width", "height"), [(375, 667), (667, 375)])
async def test_notices_the_edited_field_and_the_book_stay_whole(stack, people, width, height):
    stack.set_account(positions={"AAPL": 12_345, "MSFT": -12_743})
    await stack.start()
    run = await stack.hold(6000)
    await stack.halt(scope={"account": "paper"}, mode="reduce_only", reason=_LONG_REASON)
    async with asking(stack) as ask:
        await set_alert(ask, user="admin", **ABOVE)
    phone = {"viewport": {"width": width, "height": height}, "is_mobile": True, "has_touch": True}
    page = await people.signed_in("admin", request_page(run), **phone)
    links = page.get_by_role("link", name="What it stopped")

    await expect(links).to_be_in_viewport(ratio=0.99)
    assert await page.locator(".halt b").evaluate("e => e.scrollHeight <= e.clientHeight")
    await stack.halt(scope={"symbol": "NVDA"}, reason="The feed looks wrong on this name")
    await expect(links).to_have_count(2)
    for part in (links.first, links.last, page.locator("#alert-notice")):
        await expect(part).to_be_in_viewport(ratio=0.99)
    await expect(button(page, "More notices")).to_be_hidden()

    await page.get_by_label("Quantity").fill("6100")
    await expect(page.locator("#verdict")).to_contain_text("will be void")
    assert await page.get_by_label("Quantity").evaluate(_IS_UNCOVERED)

    await page.goto("book")
    assert await page.locator(".figures").evaluate("e => e.scrollWidth <= e.clientWidth")

    for symbol in ("IBM", "SPY"):
        await stack.halt(scope={"symbol": symbol})
    await expect(links).to_have_count(4)
    await button(page, "More notices").tap()
    await expect(page.locator("#alert-notice")).to_be_in_viewport(ratio=0.99)
