"""Where prices and news come from. Each source has a folder."""
