-- The journal, cash by currency, and days that keep their equity.

CREATE VIEW journal AS
    SELECT seq, run_id, at, detail ->> 'account' AS account, detail ->> 'id' AS id,
        coalesce(detail ->> 'symbol', '') AS symbol, detail ->> 'to_symbol' AS to_symbol,
        detail AS entry
    FROM events WHERE kind = 'journal_entry';
CREATE INDEX journal_by_account ON events ((detail ->> 'account'), seq)
    WHERE kind = 'journal_entry';
CREATE INDEX journal_by_symbol
    ON events ((detail ->> 'account'), coalesce(detail ->> 'symbol', ''), seq)
    WHERE kind = 'journal_entry';
CREATE INDEX journal_by_second_symbol ON events ((detail ->> 'to_symbol'))
    WHERE kind = 'journal_entry' AND detail ->> 'to_symbol' IS NOT NULL;
CREATE UNIQUE INDEX journal_by_id ON events ((detail ->> 'account'), (detail ->> 'id'))
    WHERE kind = 'journal_entry' AND run_id IS NULL;

CREATE TABLE cash (
    account        text NOT NULL REFERENCES accounts,
    currency       text NOT NULL,
    amount         numeric NOT NULL,
    last_rate_usd  numeric,
    PRIMARY KEY (account, currency)
);
INSERT INTO cash SELECT name, 'USD', cash_usd, 1 FROM accounts;

-- A day closed as the next one opened, and the latest stands at the last marks.
ALTER TABLE account_days
    ADD opening_equity_usd numeric,
    ADD transfers_usd numeric NOT NULL DEFAULT 0,
    ADD pnl_usd numeric NOT NULL DEFAULT 0,
    ADD pnl_at_high_usd numeric NOT NULL DEFAULT 0;
UPDATE account_days AS days SET opening_equity_usd = opening_cash_usd + (
    SELECT coalesce(sum(held.value::numeric
        * coalesce((opening_marks ->> held.key)::numeric, last_mark_usd, 0)), 0)
    FROM jsonb_each_text(opening_positions) AS held
    LEFT JOIN positions ON positions.account = days.account AND symbol = held.key);
WITH closes AS (
    SELECT account, day, opening_equity_usd AS opening, coalesce(
        lead(opening_equity_usd) OVER (PARTITION BY account ORDER BY day),
        cash_usd + (SELECT coalesce(sum(quantity * last_mark_usd), 0) FROM positions
                    WHERE positions.account = name)) AS closing
    FROM account_days JOIN accounts ON name = account
), highs AS (
    SELECT *, max(greatest(opening, closing)) OVER (PARTITION BY account ORDER BY day) AS high
    FROM closes)
UPDATE account_days SET pnl_usd = closing - opening, pnl_at_high_usd = high - opening
FROM highs WHERE (highs.account, highs.day) = (account_days.account, account_days.day);
ALTER TABLE account_days
    ALTER opening_equity_usd SET NOT NULL,
    DROP opening_cash_usd, DROP opening_positions, DROP opening_marks;

ALTER TABLE positions ADD marked_at timestamptz, ADD spec json, ADD detail json;
DELETE FROM positions WHERE quantity = 0;

-- A currency pair that is not quoted in dollars was paid for in dollars. It is now paid for in the
-- currency of its quotes.
CREATE TEMPORARY TABLE pairs ON COMMIT DROP AS
    SELECT account, symbol, quantity, cost_usd, cost_price, split_part(symbol, '/', 2) AS currency,
        CASE WHEN symbol LIKE 'USD/%' THEN trim_scale(round(cost_usd, 6)) ELSE 1 END AS point_value
    FROM positions
    WHERE cost_usd > 0 AND symbol LIKE '%/%' AND symbol NOT LIKE '%/USD'
      AND string_to_array(symbol, '/') <@ string_to_array(
          'USD EUR JPY GBP CHF AUD NZD CAD SEK NOK DKK PLN CZK HUF RON TRY ILS ZAR MXN BRL CLP COP '
          'CNY CNH HKD SGD KRW TWD THB INR IDR AED SAR RUB XAU XAG', ' ');
UPDATE cash SET amount = amount + (
    SELECT coalesce(round(sum(quantity * cost_usd), 2), 0) FROM pairs
    WHERE pairs.account = cash.account);
INSERT INTO cash
    SELECT account, currency, -round(sum(quantity * cost_price * point_value), 2),
        avg(cost_usd / cost_price / point_value)
    FROM pairs GROUP BY account, currency;
UPDATE positions SET last_mark_usd = pairs.cost_usd,
    spec = json_build_object('currency', currency, 'point_value', point_value::text)
FROM pairs WHERE (pairs.account, pairs.symbol) = (positions.account, positions.symbol);

UPDATE positions SET spec = '{"currency": "USD", "point_value": "1"}' WHERE cost_usd = cost_price;

-- What each account has now becomes its opening entries.
INSERT INTO events (kind, actor, detail)
    SELECT 'journal_entry', 'ordergate', json_strip_nulls(json_build_object(
        'id', id, 'account', account, 'type', 'opening',
        'time', to_char(timezone('UTC', now()), 'YYYY-MM-DD"T"HH24:MI:SS"Z"'), 'source', 'ordergate',
        'symbol', symbol, 'spec', spec, 'quantity', quantity::text, 'cost', cost_price::text,
        'amount', amount::text, 'currency', currency))
    FROM (SELECT 'opening:cash:' || currency AS id, account, NULL AS symbol, NULL::json AS spec,
              NULL::numeric AS quantity, NULL::numeric AS cost_price, amount, currency FROM cash
          UNION ALL
          SELECT 'opening:' || symbol, account, symbol, spec, quantity, cost_price, NULL, NULL
          FROM positions) AS balances
    ORDER BY account, symbol NULLS FIRST, currency;
UPDATE positions SET detail = json_build_object('lots', json_build_object(
    '', json_build_object('quantity', quantity::text, 'cost_price', cost_price::text)));
INSERT INTO positions (account, symbol, quantity, detail)
    SELECT account, '', 0, json_build_object('cash', coalesce(
        json_object_agg(currency, amount::text) FILTER (WHERE amount <> 0), '{}'))
    FROM cash GROUP BY account;

ALTER TABLE positions ALTER detail SET NOT NULL, DROP cost_usd;
ALTER TABLE accounts DROP cash_usd, ADD day date;
UPDATE accounts SET day = (SELECT max(day) FROM account_days WHERE account = name);
ALTER TABLE paper_positions DROP cost_usd, DROP cost_price;
