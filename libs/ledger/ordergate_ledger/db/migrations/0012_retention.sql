ALTER TABLE runs ADD COLUMN erased_at timestamptz;

CREATE INDEX dead_letters_by_time ON dead_letters (received_at);

-- The last event that retention has dealt with. It has a row only once retention has been set.
CREATE TABLE retention (
    only_row   boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    event_seq  bigint NOT NULL
);

-- Whether the two are the same, but for free text that has given way to the word for it.
CREATE FUNCTION only_blanks(whole jsonb, erased jsonb, name text) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF whole IS NULL OR erased IS NULL THEN
        RETURN false;
    ELSIF whole = erased THEN
        RETURN true;
    ELSIF erased = '"[erased]"' THEN
        RETURN name IN ('signal', 'output', 'failure', 'error', 'cause', 'rollback_plan',
                        'description', 'target', 'message', 'reasons', 'approval_reasons',
                        'detail', 'why', 'summary', 'arguments', 'result');
    ELSIF jsonb_typeof(whole) = 'object' AND jsonb_typeof(erased) = 'object' THEN
        RETURN (SELECT bool_and(only_blanks(a.value, b.value, key))
                FROM jsonb_each(whole) AS a FULL JOIN jsonb_each(erased) AS b USING (key));
    ELSIF jsonb_typeof(whole) = 'array' AND jsonb_typeof(erased) = 'array' THEN
        RETURN (SELECT bool_and(only_blanks(a, b, name)) FROM ROWS FROM (
                    jsonb_array_elements(whole), jsonb_array_elements(erased)) AS pair (a, b));
    END IF;
    RETURN false;
END
$$;

CREATE FUNCTION refuse_all_but_erasure() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    -- json takes an escaped NUL, and jsonb does not.
    whole   jsonb := replace(OLD.detail::text, '\u0000', '\ufffd');
    erased  jsonb := replace(NEW.detail::text, '\u0000', '\ufffd');
BEGIN
    IF NOT whole ? 'erased'
       AND jsonb_typeof(erased -> 'erased') = 'object'
       AND only_blanks(whole, erased - 'erased', '')
       AND OLD.seq < (SELECT first_seq + length(digests) / 32 FROM seals
                      WHERE first_seq <= OLD.seq ORDER BY first_seq DESC LIMIT 1)
       AND EXISTS (SELECT FROM events WHERE run_id = OLD.run_id AND CASE WHEN kind = 'erased'
                   THEN (detail -> 'events')::jsonb @> to_jsonb(OLD.seq) END)
    THEN
        RETURN NULL;
    END IF;
    RAISE EXCEPTION 'the table events is append-only, but for a recorded erasure of sealed text';
END
$$;

DROP TRIGGER append_only ON events;
CREATE TRIGGER append_only
    BEFORE UPDATE OF seq, run_id, at, kind, actor OR DELETE OR TRUNCATE ON events
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
-- At the commit, by when the erasure is on the record.
CREATE CONSTRAINT TRIGGER erasure_only AFTER UPDATE ON events INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION refuse_all_but_erasure();
