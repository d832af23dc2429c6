"""The append-only record: its events, seals, keys and erasures."""
