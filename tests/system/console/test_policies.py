"""What the console says of the YAML, in Chromium."""

from playwright.async_api import expect


async def test_a_headline_gives_the_cap_in_force_and_not_the_one_described(stack, people):
    described = "Shares and ETFs, up to $1,000,000 an order."
    stack.edit("trading_equity", lambda policy: policy.update(description=described))
    stack.set_cap(10_000)
    await stack.start(["api"])

    page = await people.signed_in("viewer", "policies/trading_equity")

    await expect(page.locator(".heading p")).to_contain_text(
        "Shares and ETFs. Up to $10,000 an order. It covers equity"
    )


async def test_every_broken_file_and_idle_edit_is_shown(stack, people):
    await stack.start(["api"])
    await stack.get("/portfolio")
    stack.set_account(cash_usd=5000)
    for name in ("trading_fx", "trading_crypto"):
        (stack.config / "policies" / f"{name}.yaml").write_text("name:\n")
    await stack.status(lambda now: len(now["config_errors"]) == 2 and now["config_warnings"])

    page = await people.signed_in("viewer", "book")

    await expect(page.locator("#broken-edits p")).to_contain_text(["trading_crypto", "trading_fx"])
    await page.get_by_role("link", name="See why").click()
    await expect(page.locator("#config-warnings")).to_contain_text("cash_usd: has no effect")
