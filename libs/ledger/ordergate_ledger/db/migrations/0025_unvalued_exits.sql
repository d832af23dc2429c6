-- An exit from a position whose unit is not known has no value in dollars.

ALTER TABLE orders
    DROP CONSTRAINT orders_point_value_usd_check,
    DROP CONSTRAINT orders_unit_value_usd_check,
    ADD CHECK (point_value_usd >= 0),
    ADD CHECK (unit_value_usd >= 0);
