"""Conversations, the changes that wait for a user's confirmation, and watchlists."""
