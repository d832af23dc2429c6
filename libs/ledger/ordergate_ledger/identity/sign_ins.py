"""Browser sessions, and the one-time links that start them. Only their hashes are kept."""

import secrets
from datetime import timedelta

from ordergate_ledger.db.database import Session
from ordergate_ledger.identity.users import User, hashed

LINK_LIFETIME = timedelta(hours=1)
SESSION_LIFETIME = timedelta(hours=12)

_USER = """SELECT users.* FROM found JOIN users USING (token_hash)
           WHERE revoked_at IS NULL AND found.expires_at > now()"""


async def make_link(session: Session, name: str) -> str:
    return await _add(session, "link", name, LINK_LIFETIME)


def link_url(api_url: str, code: str) -> str:
    return f"{api_url.rstrip('/')}/console/sign-in?code={code}"


async def use_link(session: Session, code: str) -> User | None:
    row = await session.row(
        f"""WITH found AS (
                DELETE FROM sign_ins WHERE secret_hash = %(hash)s AND kind = 'link' RETURNING *)
            {_USER}""",
        hash=hashed(code),
    )
    return User.model_validate(row) if row else None


async def start(session: Session, user: User) -> str:
    return await _add(session, "session", user.name, SESSION_LIFETIME)


async def user_of(session: Session, secret: str) -> User | None:
    row = await session.row(
        f"""WITH found AS (SELECT * FROM sign_ins WHERE secret_hash = %(hash)s AND kind = 'session')
            {_USER}""",
        hash=hashed(secret),
    )
    return User.model_validate(row) if row else None


async def end(session: Session, secret: str) -> None:
    await session.execute("DELETE FROM sign_ins WHERE secret_hash = %(hash)s", hash=hashed(secret))


async def _add(session: Session, kind: str, name: str, lifetime: timedelta) -> str:
    secret = secrets.token_urlsafe(24)
    await session.execute(
        """WITH tidied AS (DELETE FROM sign_ins WHERE expires_at < now())
           INSERT INTO sign_ins SELECT %(hash)s, %(kind)s, token_hash, now() + %(lifetime)s
           FROM users WHERE name = %(name)s""",
        hash=hashed(secret),
        kind=kind,
        name=name,
        lifetime=lifetime,
    )
    return secret
