-- Each booking of fills takes the account's next revision, and leaves it on the positions that it
-- moves. So a check can read only what has changed since the account was last valued.
ALTER TABLE accounts ADD COLUMN revision bigint NOT NULL DEFAULT 0;
ALTER TABLE positions ADD COLUMN revision bigint NOT NULL DEFAULT 0;
