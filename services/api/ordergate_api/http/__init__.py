"""Reading requests, writing errors and bounding connections."""
