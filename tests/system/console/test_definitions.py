"""Agents and policies, in Chromium."""

import shutil

from playwright.async_api import expect


async def test_a_deleted_policy_leaves_the_list_and_its_page_says_that_it_is_gone(stack, people):
    spare = stack.config / "policies" / "spare.yaml"
    shutil.copy(spare.with_stem("trading_fx"), spare)
    spare.write_text(spare.read_text().replace("name: trading_fx", "name: spare"))
    await stack.start(["api"])
    page = await people.signed_in("viewer", "policies/spare")
    other = await page.context.new_page()
    await other.goto("agents")
    await expect(other.locator(".picker")).to_contain_text("spare")

    spare.unlink()

    await expect(page.locator("main")).to_contain_text("There is no policy 'spare'")
    await expect(page.get_by_text("Offline")).to_have_count(0)
    await page.close()
    await expect(other.locator(".picker")).not_to_contain_text("spare")
