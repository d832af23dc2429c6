"""Signing in, with a one-time link or a token, and out."""

import secrets
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from ordergate_api.console.pages import go_to, render_alone
from ordergate_api.console.visits import COOKIE, Viewing, csrf_token, read_form, set_cookie
from ordergate_api.context import Context
from ordergate_api.http.requests import Using
from ordergate_domain.events.identity import SignedIn
from ordergate_ledger.identity import sign_ins, users
from ordergate_ledger.identity.users import User

router = APIRouter()


@router.get("/sign-in")
async def show(
    request: Request,
    context: Using,
    code: str = "",
    wanted: Annotated[str, Query(alias="next")] = "",
) -> Response:
    async with context.ledger.session() as session:
        linked = await sign_ins.use_link(session, code) if code else None
        already = await sign_ins.user_of(session, request.cookies.get(COOKIE, ""))
    onward: Response = go_to(wanted)
    if already and code and not (linked and linked.name == already.name):
        # Whoever opens a link expects to be its user, and to have been nobody else.
        who = {"user": linked or already, "before": linked and already}
        onward = render_alone("signed_in", next=onward.headers["location"], **who)
    if linked:
        return await _signed_in(request, context, linked, onward)
    if already:
        return onward
    return _form(request, context, wanted, code and "That link has been used, or has expired.")


@router.post("/sign-in")
async def with_token(request: Request, context: Using) -> Response:
    form = await read_form(request)
    async with context.ledger.session() as session:
        user = await users.authenticate(session, form.text("token"))
    if user:
        return await _signed_in(request, context, user, go_to(form.text("next")))
    return _form(request, context, form.text("next"), "That token is unknown or has been revoked.")


@router.post("/sign-out")
async def sign_out(visit: Viewing) -> Response:
    async with visit.context.ledger.session() as session:
        await sign_ins.end(session, visit.request.cookies[COOKIE])
    return go_to("/console/sign-in")


async def _signed_in(request: Request, context: Context, user: User, onward: Response) -> Response:
    async with context.ledger.transaction() as tx:
        await sign_ins.end(tx, request.cookies.get(COOKIE, ""))
        secret = await sign_ins.start(tx, user)
        tx.record(None, SignedIn(), user.name)
    set_cookie(request, context, onward, secret)
    return onward


def _form(request: Request, context: Context, wanted: str, error: str) -> Response:
    # Until there is a session, a cookie that means nothing ties the form to this browser.
    cookie = request.cookies.get(COOKIE) or secrets.token_urlsafe(24)
    values = {"csrf": csrf_token(cookie), "next": wanted, "error": error}
    set_cookie(
        request,
        context,
        response := render_alone("sign_in", 403 if error else 200, **values),
        cookie,
    )
    return response
