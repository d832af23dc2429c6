"""Keeps some connections free for urgent requests."""

from contextlib import suppress

from fastapi import Request
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from ordergate_api.http.problems import as_json
from ordergate_contracts.messages.refusals import Problem
from ordergate_runtime.http.connections import Connections

_ORDINARY_SHARE = 7 / 8
_URGENT = ("/halt", "/decision", "/cancel", "/health")


def keeping_room(app: ASGIApp, connections: Connections) -> ASGIApp:
    """Requests that wait for a run or follow a stream leave some connections to urgent ones."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        respond = app
        is_full = connections.served > connections.most * _ORDINARY_SHARE
        if is_full and not scope["path"].endswith(_URGENT):
            refusal = Problem("unavailable", "too many requests are open", retry_after_seconds=1)
            respond = await as_json(Request(scope), refusal)
        with suppress(ClientDisconnect):  # nobody is left to answer, and it is no fault of ours
            await respond(scope, receive, send)

    return guarded
