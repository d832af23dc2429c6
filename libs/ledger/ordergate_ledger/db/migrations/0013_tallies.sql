-- Running totals of the events, for metrics. Nothing else reads them, and if every row is deleted
-- they are counted afresh. The row named 'cursor' holds the number of the last event counted.
CREATE TABLE tallies (
    name    text NOT NULL,
    labels  text[] NOT NULL,
    value   numeric NOT NULL,
    PRIMARY KEY (name, labels)
);
