CREATE TABLE webhooks (
    seq           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name          text NOT NULL,
    agent         text NOT NULL,
    creator       text NOT NULL REFERENCES users,
    token_hash    text NOT NULL,  -- its creator's: a user who is added again does not revive it
    secret_hash   text NOT NULL UNIQUE,
    created_at    timestamptz NOT NULL DEFAULT clock_timestamp(),
    revoked_at    timestamptz,
    last_used_at  timestamptz,
    last_refusal  text            -- null if its last message was taken
);
CREATE UNIQUE INDEX webhooks_by_name ON webhooks (name) WHERE revoked_at IS NULL;

-- What each recent body was answered, so that a resend gets the same answer.
CREATE TABLE webhook_receipts (
    webhook    bigint NOT NULL REFERENCES webhooks,
    body_hash  text NOT NULL,
    seen_at    timestamptz NOT NULL,
    run_id     text REFERENCES runs,
    refusal    json,
    PRIMARY KEY (webhook, body_hash),
    CHECK ((run_id IS NULL) <> (refusal IS NULL))
);
