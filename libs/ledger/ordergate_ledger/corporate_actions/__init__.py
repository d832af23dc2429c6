"""What a split, a change of symbol or an expiry does to all but the positions."""
