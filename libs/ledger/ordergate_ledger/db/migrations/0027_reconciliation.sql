-- Reconciliation for every account, and reports that revise an order.

-- How each account last compared with its broker, its OMS or a statement.
CREATE TABLE reconciliations (
    account        text PRIMARY KEY REFERENCES accounts,
    source         text,
    as_of          timestamptz,  -- on the market clock
    reconciled_at  timestamptz,
    failure        text
);

-- Those that are open. What became of the others is on the record.
CREATE TABLE breaks (
    account       text NOT NULL REFERENCES accounts,
    kind          text NOT NULL,
    subject       text NOT NULL,
    symbol        text,  -- of the position that it puts in doubt
    gap           numeric,  -- how much more of that the other side has
    is_in_flight  boolean NOT NULL,  -- a report on its way may explain it, so it is no break yet
    restricts     boolean NOT NULL,  -- it keeps the account reduce-only
    found_at      timestamptz NOT NULL,
    detail        json NOT NULL,
    PRIMARY KEY (account, kind, subject)
);

INSERT INTO reconciliations
    SELECT account, CASE WHEN reconciled_at IS NOT NULL THEN broker END,
        reconciled_at, reconciled_at, failure
    FROM broker_accounts;
INSERT INTO breaks
    SELECT account, kind, subject, CASE kind WHEN 'position' THEN subject END, theirs - ours,
        false, true, found_at, json_strip_nulls(json_build_object(
            'message', message, 'ours', ours::text, 'theirs', theirs::text, 'as_of', found_at,
            'remedy', CASE kind WHEN 'position' THEN json_build_object('how', 'trade') END))
    FROM broker_accounts, coalesce(reconciled_at, since) AS found_at, json_to_recordset(breaks)
        AS each (kind text, subject text, message text, ours numeric, theirs numeric)
    ON CONFLICT DO NOTHING;
ALTER TABLE broker_accounts DROP reconciled_at, DROP failure, DROP breaks;

ALTER TABLE orders
    ADD is_price_estimated boolean NOT NULL DEFAULT false,
    ADD fees numeric,
    ADD fee_currency text,
    ADD revision integer NOT NULL DEFAULT 0,
    ADD disputed text[] NOT NULL DEFAULT '{}';
