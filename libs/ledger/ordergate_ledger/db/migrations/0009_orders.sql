-- The orders that a halt cancelled, or asked to have cancelled, since it last came into force.
ALTER TABLE halts ADD COLUMN order_ids text[] NOT NULL DEFAULT '{}';

-- A row that has been told of stays, so that nobody is told twice.
CREATE TABLE order_troubles (
    trouble   text NOT NULL,
    order_id  text NOT NULL,
    seen_at   timestamptz NOT NULL DEFAULT now(),
    told_at   timestamptz,
    PRIMARY KEY (trouble, order_id)
);
CREATE INDEX order_troubles_by_telling ON order_troubles (trouble, told_at);
