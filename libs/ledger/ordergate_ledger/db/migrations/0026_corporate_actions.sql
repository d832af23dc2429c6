-- Jumps in prices, orders and alerts that follow a split, and the paper broker's cash by currency.

ALTER TABLE positions
    ADD quoted_usd numeric,
    ADD quoted_since timestamptz,
    ADD jump json,
    ADD is_unexplained boolean NOT NULL DEFAULT false,
    ADD priced_from timestamptz;
CREATE INDEX positions_jumped ON positions (account) WHERE is_unexplained;
CREATE INDEX positions_split ON positions (account) WHERE priced_from IS NOT NULL;
ALTER TABLE orders ADD market_time timestamptz, ADD restatement json;
ALTER TABLE intents ADD restatement json;
ALTER TABLE alerts ADD market_time timestamptz, ADD restated_by json, ADD priced_from timestamptz;

CREATE TABLE paper_cash (
    account   text NOT NULL REFERENCES paper_accounts,
    currency  text NOT NULL,
    amount    numeric NOT NULL,
    PRIMARY KEY (account, currency)
);
-- Cash was never compared, so the broker takes the ledger's, and the fills that it has yet to report.
WITH unreported AS (
    SELECT paper.account, message ->> 'currency' AS currency,
        paper.fees_usd - intents.fees_usd AS fees_usd,
        round((paper.filled_quantity * paper.average_price
               - intents.filled_quantity * coalesce(intents.average_price, 0))
            * CASE paper.ticket ->> 'side' WHEN 'buy' THEN 1 ELSE -1 END
            * CASE WHEN message ->> 'asset_class' = 'future' THEN 0
                   WHEN message ->> 'currency' = 'USD' THEN point_value_usd ELSE 1 END, 2) AS paid
    FROM paper_orders AS paper JOIN intents USING (client_id)
    JOIN orders ON orders.order_id = intents.order_id
        OR stop_order_id = intents.order_id
           AND NOT EXISTS (SELECT FROM orders AS own WHERE own.order_id = intents.order_id)
    WHERE state <> 'ended' AND paper.filled_quantity > intents.filled_quantity)
INSERT INTO paper_cash SELECT account, currency, sum(amount) FROM (
    SELECT account, currency, amount FROM cash JOIN paper_accounts USING (account)
    UNION ALL SELECT account, currency, -paid FROM unreported
    UNION ALL SELECT account, 'USD', -fees_usd FROM unreported) AS parts
GROUP BY account, currency;
ALTER TABLE paper_accounts DROP cash_usd;

ALTER TABLE paper_positions
    ADD cost_price numeric,
    ADD realised_points numeric NOT NULL DEFAULT 0,
    ADD actions_until timestamptz;
UPDATE paper_positions SET cost_price = positions.cost_price FROM positions
WHERE (positions.account, positions.symbol) = (paper_positions.account, paper_positions.symbol);
