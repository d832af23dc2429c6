"""`/mcp`, behind the same tokens as every other route."""

import asyncio
from functools import cache
from importlib import import_module

from fastapi import APIRouter, Request, Response

from ordergate_api.http.requests import Using, Viewer, read_bytes
from ordergate_contracts.json_text import MAX_BYTES

router = APIRouter()


@router.post("/mcp", include_in_schema=False)
async def serve_mcp(request: Request, context: Using, user: Viewer) -> Response:
    body = await read_bytes(request, MAX_BYTES)
    await asyncio.to_thread(_load)
    from ordergate_api.mcp.exchange import Exchange
    from ordergate_api.mcp.offers import Caller

    return Exchange(Caller(context, user, request.headers.get("traceparent")), body)


@cache
def _load() -> None:
    """The SDK and the tools take seconds to import, which neither a start nor a halt waits for."""
    import_module("ordergate_api.mcp.exchange").listing()
