"""Prices and news from a folder of files."""
