-- One row: where the ledger lives, and how far it has come. A dump that is loaded into a database
-- in use must add a second row, by which it shows, so the key is random.
CREATE TABLE lineage (
    id            uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    cluster       text,                       -- the server's system identifier, where it is readable
    timeline      text,
    database_oid  oid NOT NULL,
    table_oid     oid NOT NULL,               -- this table's own
    generation    bigint NOT NULL,
    step          bigint NOT NULL DEFAULT 0,  -- with the generation, the mark that NATS is told
    event_seq     bigint NOT NULL DEFAULT 0,  -- the last event at that step
    stream_id     text,                       -- of the streams of orders
    restored_at   timestamptz
);
