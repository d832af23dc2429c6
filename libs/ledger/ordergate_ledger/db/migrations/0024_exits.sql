ALTER TABLE orders ADD COLUMN replaces text REFERENCES orders;
DROP INDEX orders_of_action;
CREATE UNIQUE INDEX orders_of_action
    ON orders (run_id, action_id, coalesce(parent_id, ''), coalesce(replaces, ''));
CREATE INDEX orders_remainders ON orders (replaces)
    WHERE status = 'scheduled' AND replaces IS NOT NULL;

CREATE TABLE unreported_stops (
    order_id  text PRIMARY KEY REFERENCES orders,
    account   text NOT NULL REFERENCES accounts,
    symbol    text NOT NULL
);
INSERT INTO unreported_stops
SELECT order_id, account, symbol FROM orders AS parent
WHERE stop_order_id IS NOT NULL AND filled_quantity > 0
  AND NOT EXISTS (SELECT FROM orders WHERE order_id = parent.stop_order_id)
  AND NOT EXISTS (SELECT FROM intents WHERE client_id = parent.order_id);
CREATE INDEX unreported_stops_by_symbol ON unreported_stops (account, symbol);
