-- An account's orders are numbered as they are released. Null for a stop, and while scheduled.
ALTER TABLE accounts ADD COLUMN orders_released bigint NOT NULL DEFAULT 0;
ALTER TABLE orders ADD COLUMN tally bigint;
UPDATE orders SET tally = numbered.tally FROM (
    SELECT order_id, row_number() OVER (PARTITION BY account ORDER BY released_at, seq) AS tally
    FROM orders WHERE NOT is_stop AND (not_before IS NULL OR status = 'queued' OR attempts > 0)
      AND released_at > now() - interval '1 minute') AS numbered
WHERE orders.order_id = numbered.order_id;
UPDATE accounts SET orders_released = (
    SELECT coalesce(max(tally), 0) FROM orders WHERE account = name);

-- An agent's backlog is counted, and worked off, without reading any other agent's.
CREATE INDEX runs_waiting ON runs (agent, seq) WHERE status = 'running';

-- When half, and four fifths, of a request's time will have gone.
CREATE INDEX approvals_to_remind
    ON approvals ((timezone('UTC', requested_at) + (expires_at - requested_at) * 0.5))
    WHERE status = 'pending' AND NOT reminded;
CREATE INDEX approvals_to_escalate
    ON approvals ((timezone('UTC', requested_at) + (expires_at - requested_at) * 0.8))
    WHERE status = 'pending' AND NOT escalated;
