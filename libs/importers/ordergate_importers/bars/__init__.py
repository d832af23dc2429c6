"""Files of price bars."""
