"""What the console says of the YAML, in Chromium."""

from playwright.async_api import expect


async def test_a_headline_gives_the_cap_in_force_and_not_the_one_described(desk, people):
    described = "Shares and ETFs, up to $1,000,000 an order."
    desk.edit("trading_equity", lambda policy: policy.update(description=described))
    desk.set_cap(10_000)
    await desk.start(["api"])

    page = await people.signed_in("viewer", "policies/trading_equity")

    await expect(page.locator(".heading p")).to_contain_text(
        "Shares and ETFs. Up to $10,000 an order. It covers equity"
    )
