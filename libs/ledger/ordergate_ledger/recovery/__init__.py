"""Detects a restored database or a lost NATS store, and marks what is then in doubt."""
