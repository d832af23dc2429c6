"""Messages that could never be handled."""

from ordergate_contracts.messages.dead_letters import DeadLetter
from ordergate_ledger.db.database import Session


async def keep(session: Session, letter: DeadLetter) -> None:
    await session.execute(
        """INSERT INTO dead_letters (key, subject, cause, body, received_at)
           VALUES (%(key)s, %(subject)s, %(cause)s, %(body)s, %(received_at)s)
           ON CONFLICT DO NOTHING""",
        **dict(letter),
    )


async def count(session: Session) -> int:
    return int(await session.value("SELECT count(*) FROM dead_letters"))
