"""Batching work, and sharing a process fairly."""
