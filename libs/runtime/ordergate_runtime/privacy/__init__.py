"""Keeps personal data and secrets out of the record, the logs and the traces."""
