-- json takes an escaped NUL, and jsonb does not.
CREATE FUNCTION pg_temp.readable(document json) RETURNS jsonb LANGUAGE sql
    AS $$ SELECT replace(document::text, '\u0000', '\ufffd')::jsonb $$;

-- What a run's signal and its actions name, to search by.
ALTER TABLE runs ADD COLUMN symbols text[] NOT NULL DEFAULT '{}';
UPDATE runs SET symbols = ARRAY(
    SELECT symbol FROM (SELECT pg_temp.readable(signal) ->> 'symbol') AS said (symbol)
    WHERE symbol IS NOT NULL AND coalesce(mandate ->> 'via', '') NOT IN ('chat', 'alert')
    UNION
    SELECT upper(name #>> '{}')
    FROM jsonb_path_query(
        jsonb_build_array(pg_temp.readable(signal) -> 'proposed_actions',
                          pg_temp.readable(verdict) -> 'actions',
                          pg_temp.readable(dropped_actions)),
        '$[*][*].target ? (@ like_regex "^[A-Za-z0-9][A-Za-z0-9./]{0,21}$")') AS name);
CREATE INDEX runs_by_symbol ON runs USING gin (symbols);
CREATE INDEX runs_by_sender ON runs (sender, seq);
CREATE INDEX runs_by_account ON runs (account, seq);

-- `reason` is the OMS's to overwrite, so why a cancel was asked for is kept beside it.
ALTER TABLE orders ADD COLUMN ended_at timestamptz, ADD COLUMN cancel_reason text;
UPDATE orders SET ended_at = coalesce(
    (SELECT max(at) FROM events
     WHERE run_id = orders.run_id AND starts_with(kind, 'order_')
       AND pg_temp.readable(detail) ->> 'order_id' = order_id),
    released_at)
WHERE status IN ('filled', 'cancelled', 'rejected', 'expired');
UPDATE orders SET cancel_reason = (
    SELECT pg_temp.readable(detail) ->> 'why' FROM events
    WHERE run_id = orders.run_id AND kind IN ('order_cancel_requested', 'order_cancelled')
      AND pg_temp.readable(detail) ->> 'order_id' = order_id ORDER BY seq LIMIT 1)
WHERE cancel_requested_at IS NOT NULL;
CREATE INDEX orders_ended ON orders (account, ended_at, seq) WHERE ended_at IS NOT NULL;

-- Reports, cancels, refusals and expiry all end orders, and none may leave the time out.
CREATE FUNCTION stamp_end() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.ended_at := clock_timestamp();
    RETURN NEW;
END
$$;
CREATE TRIGGER stamp_end BEFORE UPDATE OF status ON orders FOR EACH ROW
    WHEN (NEW.status <> OLD.status AND NEW.status IN ('filled', 'cancelled', 'rejected', 'expired'))
    EXECUTE FUNCTION stamp_end();

DROP FUNCTION pg_temp.readable;
