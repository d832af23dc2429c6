"""Prices, bars and news, from whichever source is chosen."""
