ALTER TABLE runs ADD COLUMN mandate json NOT NULL DEFAULT '{}';
CREATE INDEX runs_by_conversation ON runs ((mandate ->> 'conversation'), seq)
    WHERE mandate ->> 'conversation' IS NOT NULL;

-- The last minute's uses of whatever is rate-limited. A crash of the server forgives them.
CREATE UNLOGGED TABLE rate_uses (
    key  text NOT NULL,
    at   timestamptz NOT NULL
);
CREATE INDEX rate_uses_by_key ON rate_uses (key, at);

-- A run's trajectory.
CREATE TABLE steps (
    run_id  text NOT NULL REFERENCES runs,
    place   integer NOT NULL,
    step    json NOT NULL,
    PRIMARY KEY (run_id, place)
);

CREATE TABLE confirmations (
    seq              bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    id               text PRIMARY KEY,
    run_id           text NOT NULL REFERENCES runs,
    "user"           text NOT NULL REFERENCES users,
    conversation     text,
    tool             text NOT NULL,
    summary          text NOT NULL,
    arguments        json NOT NULL,
    asked_arguments  json NOT NULL,
    status           text NOT NULL DEFAULT 'pending' CHECK (status IN (
                         'pending', 'confirmed', 'declined', 'expired')),
    result           json,
    asked_at         timestamptz NOT NULL DEFAULT clock_timestamp(),
    expires_at       timestamptz NOT NULL,
    settled_at       timestamptz,
    CHECK ((status = 'pending') = (settled_at IS NULL))
);
CREATE INDEX confirmations_by_run ON confirmations (run_id);
CREATE INDEX confirmations_by_user ON confirmations ("user", seq);
CREATE INDEX confirmations_due ON confirmations (expires_at) WHERE status = 'pending';

-- What each model call counts as against the budgets: the most that it could take, until its step
-- is stored with the bill.
CREATE TABLE model_calls (
    run_id    text NOT NULL REFERENCES runs,
    place     integer NOT NULL,
    agent     text NOT NULL,
    day       date NOT NULL DEFAULT current_date,
    usage     json NOT NULL,  -- whom it called
    cost_usd  numeric NOT NULL,
    tokens    integer NOT NULL,
    PRIMARY KEY (run_id, place)
);
CREATE INDEX model_calls_by_day ON model_calls (agent, day) INCLUDE (cost_usd);

-- Unlike revoked_at, it stays when the name is added again.
ALTER TABLE users ADD COLUMN last_revoked_at timestamptz;
