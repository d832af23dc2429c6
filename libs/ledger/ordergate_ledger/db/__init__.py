"""Connections, transactions, the schema and the outbox."""
