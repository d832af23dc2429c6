"""Prices and news that a feed publishes on the bus."""
