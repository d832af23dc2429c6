"""An account at the latest prices: the ledger's book joined with a market source."""
