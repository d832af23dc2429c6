-- A seal covers events with consecutive numbers. Two replicas that would extend the chain from the
-- same seal begin at the same event, so the key lets only one of them.
CREATE TABLE seals (
    first_seq  bigint PRIMARY KEY,
    at         timestamptz NOT NULL,
    previous   bytea NOT NULL,  -- the hash of the seal before
    key_id     text NOT NULL,
    signature  bytea NOT NULL,
    digests    bytea NOT NULL   -- 32 bytes for each event
);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON seals
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

-- When a service last started with the key, to sign each.
ALTER TABLE signing_keys ADD COLUMN orders_at timestamptz, ADD COLUMN seals_at timestamptz;
