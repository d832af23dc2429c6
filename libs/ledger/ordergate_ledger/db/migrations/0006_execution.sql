ALTER TABLE orders
    DROP CONSTRAINT orders_status_check,
    ADD CHECK (status IN ('scheduled', 'queued', 'sent', 'accepted', 'partially_filled',
                          'uncertain', 'filled', 'cancelled', 'rejected', 'expired')),
    ADD COLUMN not_before timestamptz,  -- on the market clock
    ADD COLUMN fees_usd numeric NOT NULL DEFAULT 0,
    ADD COLUMN reason text,             -- for its status, where someone gave one
    ADD COLUMN cancel_requested_at timestamptz,
    ADD COLUMN stream_id text;          -- of the stream that the first attempt was made at
UPDATE orders SET cancel_requested_at = now() WHERE cancel_requested;
ALTER TABLE orders DROP COLUMN cancel_requested;
DROP INDEX orders_working;
CREATE INDEX orders_working ON orders (account)
    WHERE status IN ('scheduled', 'queued', 'sent', 'accepted', 'partially_filled', 'uncertain');
CREATE INDEX orders_scheduled ON orders (not_before) WHERE status = 'scheduled';
CREATE INDEX orders_uncertain ON orders (seq) WHERE status = 'uncertain';

CREATE TABLE signing_keys (
    key_id      text PRIMARY KEY,
    public_key  text NOT NULL,
    added_at    timestamptz NOT NULL DEFAULT clock_timestamp(),
    retired_at  timestamptz
);

-- The accounts that the gateway serves, and how their last reconciliation went.
CREATE TABLE broker_accounts (
    account        text PRIMARY KEY REFERENCES accounts,
    broker         text NOT NULL,
    since          timestamptz NOT NULL DEFAULT clock_timestamp(),
    reconciled_at  timestamptz,
    failure        text,
    breaks         json NOT NULL DEFAULT '[]'
);

-- Stored before a broker is called. Whoever inserts the row is the only one to make that call.
CREATE TABLE intents (
    client_id        text PRIMARY KEY,
    order_id         text NOT NULL,  -- a stop has one row for each time that it was placed
    account          text NOT NULL REFERENCES accounts,
    broker           text NOT NULL,
    ticket           json NOT NULL,
    state            text NOT NULL DEFAULT 'sending' CHECK (state IN ('sending', 'placed', 'ended')),
    status           text,           -- the broker's last word
    filled_quantity  numeric NOT NULL DEFAULT 0,
    average_price    numeric,
    fees_usd         numeric NOT NULL DEFAULT 0,
    reason           text,
    stored_at        timestamptz NOT NULL DEFAULT clock_timestamp(),
    changed_at       timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX intents_by_order ON intents (order_id);
CREATE INDEX intents_live ON intents (account) WHERE state <> 'ended';
CREATE INDEX intents_by_change ON intents (account, changed_at);

-- The protective stops that the gateway has yet to finish with.
CREATE TABLE stops (
    stop_order_id  text PRIMARY KEY,
    order_id       text NOT NULL REFERENCES orders,
    account        text NOT NULL REFERENCES accounts,
    given_up       numeric NOT NULL DEFAULT 0  -- what the position has shrunk by, under the stop
);
