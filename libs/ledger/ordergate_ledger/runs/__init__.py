"""A run, from its signal to its outcome."""
