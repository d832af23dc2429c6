"""Checks an alert's terms, and reads the price or indicator that it watches."""
