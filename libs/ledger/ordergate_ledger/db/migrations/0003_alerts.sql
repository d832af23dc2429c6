CREATE TABLE watchlists (
    "user"  text NOT NULL REFERENCES users,
    symbol  text NOT NULL,
    PRIMARY KEY ("user", symbol)
);

CREATE TABLE alerts (
    seq             bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    id              text PRIMARY KEY,
    "user"          text NOT NULL REFERENCES users,
    run_id          text NOT NULL REFERENCES runs,  -- the run that asked for it
    conversation    text,
    symbol          text NOT NULL,
    indicator       text,  -- null for the price
    period          integer,
    condition       text NOT NULL CHECK (condition IN ('above', 'below')),
    threshold       numeric NOT NULL,
    agent           text,  -- gets a signal when it fires
    message         text,
    max_cost_usd    numeric NOT NULL,
    created_at      timestamptz NOT NULL DEFAULT clock_timestamp(),

    status          text NOT NULL DEFAULT 'active' CHECK (status IN ('active', 'fired')),
    problem         text,  -- why it cannot be checked just now
    fired_at        timestamptz,
    news            text,
    signal_run_id   text REFERENCES runs,
    signal_refusal  text,
    CHECK ((status = 'active') = (fired_at IS NULL)),
    CHECK (signal_run_id IS NULL OR signal_refusal IS NULL)
);
CREATE INDEX alerts_by_user ON alerts ("user", seq);
CREATE INDEX alerts_active ON alerts (symbol) WHERE status = 'active';
CREATE INDEX alerts_by_conversation ON alerts (conversation) WHERE status = 'fired';
