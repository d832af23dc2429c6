"""Tools that compute from prices and positions."""
