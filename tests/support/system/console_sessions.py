"""Signing in to the console without a browser."""

import re
from contextlib import asynccontextmanager

import httpx


@asynccontextmanager
async def signed_in(stack, user):
    async with httpx.AsyncClient(
        base_url=stack.http.base_url, headers=stack.headers(user), trust_env=False, timeout=60
    ) as http:
        link = (await stack.post("/sign-in-links", user=user)).json()["url"]
        page = await http.get(link, follow_redirects=True)
        yield http, re.search(r'name="csrf" value="(\w+)"', page.text)[1]


async def sign_in(stack, client, user):
    """Returns the session's CSRF token."""
    await client.get((await stack.post("/sign-in-links", user=user)).json()["url"])
    return re.search(r'name="csrf" value="(\w+)"', (await client.get("book")).text)[1]
