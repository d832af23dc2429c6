"""Each account's cash, positions and prices, and how they compare with the broker's."""
