-- A protective stop is an order with a parent, and its own price is its stop_price.
ALTER TABLE orders ADD COLUMN parent_id text REFERENCES orders;
UPDATE orders SET
    parent_id = parent.order_id,
    message = (orders.message::jsonb || jsonb_build_object(
        'stop_price', orders.message -> 'stop_loss'))::json
FROM orders AS parent WHERE orders.is_stop AND parent.stop_order_id = orders.order_id;
ALTER TABLE orders DROP COLUMN is_stop;
CREATE UNIQUE INDEX orders_of_action ON orders (run_id, action_id, coalesce(parent_id, ''));

-- Order.apply sets ended_at.
DROP FUNCTION stamp_end CASCADE;
