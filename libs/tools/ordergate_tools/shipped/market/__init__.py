"""Tools that read prices, bars and news."""
