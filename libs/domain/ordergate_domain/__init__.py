"""The trading rules, as pure functions and values. Nothing here does I/O or knows SQL."""
