"""Planners that need no model: the same signal, prices and account give the same plan."""
