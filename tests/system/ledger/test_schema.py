from importlib.resources import files

import psycopg
import pytest

from ordergate_ledger.db.migrate import migrate
from ordergate_ledger.db.scratch import scratch_database

# Postgres's own description of each object. The order of a table's columns does not matter.
OBJECTS = """
    WITH tables AS (
        SELECT oid, relname, relpersistence FROM pg_class
        WHERE relnamespace = 'public'::regnamespace AND relkind = 'r')
    SELECT concat_ws(' ', 'table', relname, relpersistence) FROM tables
    UNION ALL
    SELECT concat_ws(' ', 'column', table_name, column_name, udt_name, is_nullable,
                     column_default, identity_generation)
    FROM information_schema.columns WHERE table_schema = 'public'
    UNION ALL
    SELECT concat_ws(' ', 'constraint', relname, conname, pg_get_constraintdef(pg_constraint.oid))
    FROM pg_constraint JOIN tables ON tables.oid = conrelid
    UNION ALL
    SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
    UNION ALL
    SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'public'::regnamespace
    UNION ALL
    SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal"""


def objects_in(url):
    with psycopg.connect(url) as connection:
        return {description for (description,) in connection.execute(OBJECTS)}


@pytest.mark.unmigrated
async def test_the_readable_schema_gives_what_the_migrations_give(stack):
    await migrate(stack.postgres_url)
    async with scratch_database(stack.postgres_url) as url:
        with psycopg.connect(url) as connection:
            connection.execute(files("ordergate_ledger.db").joinpath("schema.sql").read_bytes())
        written = objects_in(url)

    assert written == objects_in(stack.postgres_url)
    assert {"table runs p", "table rate_uses u"} <= written
