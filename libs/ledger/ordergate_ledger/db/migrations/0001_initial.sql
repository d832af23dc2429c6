-- Documents are json, not jsonb, so that they come back with their keys in their author's order.

CREATE TABLE users (
    seq         bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    name        text PRIMARY KEY,
    role        text NOT NULL CHECK (role IN ('viewer', 'trader', 'approver', 'admin')),
    plan        text NOT NULL,
    agents      text[],
    token_hash  text NOT NULL UNIQUE,
    created_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
    revoked_at  timestamptz,
    -- The last token that came from the settings, which a restart must not bring back to life.
    configured_token_hash text
);

-- A browser's session, or the one-time link that starts one. It dies with its user's token.
CREATE TABLE sign_ins (
    secret_hash  text PRIMARY KEY,
    kind         text NOT NULL CHECK (kind IN ('link', 'session')),
    token_hash   text NOT NULL,
    expires_at   timestamptz NOT NULL
);

CREATE TABLE runs (
    seq                bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    id                 text PRIMARY KEY,
    sender             text NOT NULL,
    signal_id          text NOT NULL,
    content_hash       text NOT NULL,
    agent              text NOT NULL,
    agent_version      text NOT NULL,
    account            text NOT NULL,
    dry_run            boolean NOT NULL,
    signal             json NOT NULL,
    signal_masked      json NOT NULL,
    traceparent        text,
    received_at        timestamptz NOT NULL,
    expires_at         timestamptz,           -- the signal's own

    status             text NOT NULL DEFAULT 'running' CHECK (status IN (
                           'running', 'awaiting_approval', 'completed', 'blocked', 'rejected',
                           'cancelled', 'expired', 'failed')),
    reason             text,
    detail             text,
    stale_at           timestamptz NOT NULL,  -- a run still waiting on us then expires
    driven_at          timestamptz NOT NULL DEFAULT clock_timestamp(),
    ended_at           timestamptz,

    signal_violations  json,                  -- null until screened
    output             json,                  -- null until planned
    output_masked      json NOT NULL DEFAULT '[]',
    usage              json,
    verdict            json,                  -- the latest
    shown_verdict      json,                  -- the latest that approvers were asked about
    seen_prices        json NOT NULL DEFAULT '{}',  -- as the first request for approval showed
    dropped_actions    json NOT NULL DEFAULT '[]',
    action_state       text NOT NULL DEFAULT 'planned',  -- until its orders have their own

    UNIQUE (signal_id, sender),
    CHECK ((ended_at IS NULL) = (status IN ('running', 'awaiting_approval'))),
    CHECK ((reason IS NULL) = (status IN ('running', 'awaiting_approval', 'completed')))
);
CREATE INDEX runs_by_status ON runs (status, seq);
CREATE INDEX runs_by_agent ON runs (agent, seq);
CREATE INDEX runs_by_time ON runs (received_at);
CREATE INDEX runs_dry ON runs (seq) WHERE dry_run;
CREATE INDEX runs_blocked ON runs (ended_at) WHERE status = 'blocked' AND NOT dry_run;

-- Whoever holds a run's lease is the only one paying a model for it.
CREATE TABLE plan_leases (
    run_id      text PRIMARY KEY REFERENCES runs,
    holder      text NOT NULL,
    held_until  timestamptz NOT NULL
);

CREATE TABLE approvals (
    seq               bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    id                text PRIMARY KEY,
    run_id            text NOT NULL UNIQUE REFERENCES runs,
    status            text NOT NULL CHECK (status IN (
                          'pending', 'approved', 'rejected', 'expired', 'cancelled')),
    fingerprint       text NOT NULL,
    approvers_needed  integer NOT NULL CHECK (approvers_needed IN (1, 2)),
    votes             text[] NOT NULL DEFAULT '{}',
    requested_at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    expires_at        timestamptz,
    decided_by        text,
    decided_at        timestamptz,
    reason            text,
    reminded          boolean NOT NULL DEFAULT false,
    escalated         boolean NOT NULL DEFAULT false,
    CHECK ((status = 'pending') = (decided_at IS NULL)),
    CHECK (status <> 'approved' OR cardinality(votes) >= approvers_needed)
);
CREATE INDEX approvals_by_status ON approvals (status, seq);
CREATE INDEX approvals_due ON approvals (expires_at) WHERE status = 'pending';

CREATE TABLE accounts (
    name      text PRIMARY KEY,
    cash_usd  numeric NOT NULL
);

CREATE TABLE positions (
    account   text NOT NULL REFERENCES accounts,
    symbol    text NOT NULL,
    quantity  numeric NOT NULL,
    -- Each for one unit, and null until an opening position has had a price.
    last_mark_usd  numeric,
    cost_usd       numeric,
    cost_price     numeric,
    PRIMARY KEY (account, symbol)
);

-- A day in the account's time zone, on the market clock.
CREATE TABLE account_days (
    account             text NOT NULL REFERENCES accounts,
    day                 date NOT NULL,
    opening_cash_usd    numeric NOT NULL,
    opening_positions   jsonb NOT NULL,
    opening_marks       jsonb NOT NULL,
    released_usd        numeric NOT NULL DEFAULT 0,  -- new exposure, before any was cancelled
    PRIMARY KEY (account, day)
);

-- Also the outbox of `approved_actions`: `message` is published byte for byte.
CREATE TABLE orders (
    seq              bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    order_id         text PRIMARY KEY,
    run_id           text NOT NULL REFERENCES runs,
    action_id        text NOT NULL,
    is_stop          boolean NOT NULL DEFAULT false,  -- a protective stop that the OMS reported
    stop_order_id    text UNIQUE,
    account          text NOT NULL REFERENCES accounts,
    symbol           text NOT NULL,
    side             text NOT NULL CHECK (side IN ('buy', 'sell')),
    quantity         numeric NOT NULL CHECK (quantity > 0),
    point_value_usd  numeric NOT NULL CHECK (point_value_usd > 0),
    unit_value_usd   numeric NOT NULL CHECK (unit_value_usd > 0),
    opening_quantity numeric NOT NULL,  -- the part that did not reduce a position at release
    day              date NOT NULL,
    released_at      timestamptz NOT NULL,
    assume_fill      boolean NOT NULL,
    message          json NOT NULL,
    traceparent      text,
    expires_at       timestamptz NOT NULL,

    status           text NOT NULL DEFAULT 'queued' CHECK (status IN (
                         'queued', 'sent', 'accepted', 'partially_filled', 'uncertain', 'filled',
                         'cancelled', 'rejected', 'expired')),
    attempts         integer NOT NULL DEFAULT 0,
    attempted_at     timestamptz,
    published_at     timestamptz,  -- null while a publish is in doubt
    cancel_requested boolean NOT NULL DEFAULT false,
    filled_quantity  numeric NOT NULL DEFAULT 0 CHECK (filled_quantity BETWEEN 0 AND quantity),
    average_price    numeric,

    UNIQUE (run_id, action_id, is_stop),
    FOREIGN KEY (account, day) REFERENCES account_days
);
CREATE INDEX orders_unconfirmed ON orders (seq)
    WHERE published_at IS NULL AND status IN ('queued', 'sent', 'uncertain');
CREATE INDEX orders_unreported ON orders (expires_at) WHERE status IN ('queued', 'sent');
CREATE INDEX orders_recent ON orders (account, released_at);
CREATE INDEX orders_given_up ON orders (account, day)
    WHERE status IN ('cancelled', 'rejected', 'expired');
CREATE INDEX orders_working ON orders (account)
    WHERE status IN ('queued', 'sent', 'accepted', 'partially_filled', 'uncertain');

-- A row outlives its halt: `resumed_at` fences off the signals that came before it.
CREATE TABLE halts (
    scope          jsonb NOT NULL,  -- JSON's null for everything
    mode           text NOT NULL CHECK (mode IN ('halt', 'reduce_only')),
    in_force       boolean NOT NULL,
    reason         text NOT NULL,
    halted_by      text NOT NULL,
    since          timestamptz NOT NULL,
    last_asked_at  timestamptz NOT NULL,
    resumed_at     timestamptz,
    PRIMARY KEY (scope, mode)
);

-- The messages on `control.halt` that some replica has already recorded.
CREATE TABLE control_messages (
    key  text PRIMARY KEY
);

CREATE TABLE outbox (
    seq         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    subject     text NOT NULL,
    message_id  text NOT NULL,
    headers     json NOT NULL,
    body        bytea NOT NULL,
    queued_at   timestamptz NOT NULL DEFAULT clock_timestamp()
);

CREATE TABLE notifications (
    seq        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    channel    text,  -- a name, never a URL; null until hitl has addressed it
    run_id     text,  -- null for halts and resumes
    news       json NOT NULL,
    queued_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
    due_at     timestamptz NOT NULL DEFAULT clock_timestamp(),  -- or the end of a sender's lease
    attempts   integer NOT NULL DEFAULT 0
);
CREATE INDEX notifications_by_channel ON notifications (channel, run_id);

CREATE TABLE channels (
    name     text PRIMARY KEY,
    failure  text  -- null if the last attempt got through
);

CREATE TABLE dead_letters (
    seq          bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    key          text PRIMARY KEY,
    subject      text NOT NULL,
    cause        text NOT NULL,
    body         text NOT NULL,
    received_at  timestamptz NOT NULL
);

CREATE TABLE events (
    seq     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_id  text,  -- null for halts and users
    at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    kind    text NOT NULL,
    actor   text NOT NULL,
    detail  json NOT NULL
);
CREATE INDEX events_by_run ON events (run_id, seq);

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the table % is append-only', TG_TABLE_NAME;
END
$$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON events
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
