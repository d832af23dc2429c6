"""The hash chain that seals the record, and how to verify it."""
