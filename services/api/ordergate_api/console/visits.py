"""Who is at the browser, and whether a form really came from one of our pages."""

import hmac
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request, Response
from starlette.datastructures import FormData, UploadFile
from starlette.types import Message

from ordergate_api.context import Context
from ordergate_api.http.requests import Using, admit, read_bytes
from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.users import Role, includes
from ordergate_contracts.values import ungrouped
from ordergate_ledger.identity import sign_ins
from ordergate_ledger.identity.users import User

COOKIE = "ordergate_session"

_MAX_FORM_BYTES = 5 * 1024 * 1024


@dataclass(frozen=True)
class Form:
    fields: FormData

    def text(self, name: str) -> str:
        value = self.fields.get(name)
        if isinstance(value, str) and "\0" in value:
            raise BadInput("holds a NUL", (name,))
        return value.strip() if isinstance(value, str) else ""

    def number(self, name: str) -> str:
        return ungrouped(self.text(name), name)

    def file(self, name: str) -> UploadFile | None:
        value = self.fields.get(name)
        return value if isinstance(value, UploadFile) and value.filename else None


@dataclass(frozen=True)
class Visit:
    request: Request
    context: Context
    user: User
    form: Form  # empty unless it is a POST

    @property
    def csrf(self) -> str:
        return csrf_token(self.request.cookies[COOKIE])

    def may(self, role: Role) -> bool:
        return includes(self.user.role, role)


def csrf_token(cookie: str) -> str:
    """Only a page that we served to this cookie can know it."""
    return hmac.new(cookie.encode(), b"csrf", "sha256").hexdigest()


def set_cookie(request: Request, context: Context, response: Response, secret: str) -> None:
    public_url = context.process.settings.public_url
    response.set_cookie(
        COOKIE,
        secret,
        max_age=int(sign_ins.SESSION_LIFETIME.total_seconds()),
        path="/console",
        httponly=True,
        # Lax, so that a link in a notification opens signed in. No GET decides anything.
        samesite="lax",
        secure=request.url.scheme == "https" or public_url.startswith("https:"),
    )


async def read_form(request: Request) -> Form:
    body = await read_bytes(request, _MAX_FORM_BYTES)

    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    form = Form(await Request(request.scope, receive).form(max_files=1, max_fields=4000))
    cookie = request.cookies.get(COOKIE)
    is_ours = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
    given = form.text("csrf").encode()
    if not (cookie and is_ours and hmac.compare_digest(given, csrf_token(cookie).encode())):
        raise Problem("forbidden", "this form is out of date; reload the page and try again")
    return form


def _needs(role: Role) -> Callable[..., Awaitable[Visit]]:
    async def visit(request: Request, context: Using) -> Visit:
        async with context.ledger.session() as session:
            user = await sign_ins.user_of(session, request.cookies.get(COOKIE, ""))
        if not user:
            raise Problem("unauthenticated", "you have been signed out")
        admit(request, user, role)
        form = await read_form(request) if request.method == "POST" else Form(FormData())
        return Visit(request, context, user, form)

    return visit


Viewing = Annotated[Visit, Depends(_needs("viewer"))]
Trading = Annotated[Visit, Depends(_needs("trader"))]
Approving = Annotated[Visit, Depends(_needs("approver"))]
Administering = Annotated[Visit, Depends(_needs("admin"))]
