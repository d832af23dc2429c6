"""A broker's export of positions and cash."""
