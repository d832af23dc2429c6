"""Prices and news from Alpaca's Market Data API."""
