"""Requests for approval, and their votes and deadlines."""
