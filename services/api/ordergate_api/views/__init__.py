"""Runs, orders and conversations as users see them, and who may see what."""
