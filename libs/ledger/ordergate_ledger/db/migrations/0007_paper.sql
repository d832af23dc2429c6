-- The paper broker's own book. After its opening, nothing is copied between it and the ledger's.
CREATE TABLE paper_accounts (
    account   text PRIMARY KEY,
    cash_usd  numeric NOT NULL
);

CREATE TABLE paper_positions (
    account     text NOT NULL REFERENCES paper_accounts,
    symbol      text NOT NULL,
    quantity    numeric NOT NULL,
    cost_usd    numeric,
    cost_price  numeric,
    PRIMARY KEY (account, symbol)
);

-- Its times are on the market clock.
CREATE TABLE paper_orders (
    account          text NOT NULL REFERENCES paper_accounts,
    client_id        text NOT NULL,
    seq              bigint GENERATED ALWAYS AS IDENTITY,
    ticket           json NOT NULL,
    placed_at        timestamptz NOT NULL,
    ends_at          timestamptz,
    status           text NOT NULL,
    filled_quantity  numeric NOT NULL,
    average_price    numeric,
    fees_usd         numeric NOT NULL,
    filled_at        timestamptz,
    reason           text,
    PRIMARY KEY (account, client_id)
);
CREATE INDEX paper_orders_open ON paper_orders (account)
    WHERE status IN ('accepted', 'partially_filled');
