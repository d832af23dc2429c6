"""Tools for a user's watchlist and alerts."""
