"""The paper broker's own orders and positions, which are kept apart from our book."""
