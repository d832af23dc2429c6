"""How a process starts, does its periodic work, retries and stops."""
