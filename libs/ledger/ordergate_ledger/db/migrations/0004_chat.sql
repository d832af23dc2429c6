-- Its messages are the runs whose mandate names it.
CREATE TABLE conversations (
    seq         bigint GENERATED ALWAYS AS IDENTITY UNIQUE,  -- drawn again at each message
    id          text PRIMARY KEY,
    "user"      text NOT NULL REFERENCES users,
    agent       text NOT NULL,
    title       text NOT NULL,
    started_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
    spoken_at   timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX conversations_by_user ON conversations ("user", seq);
