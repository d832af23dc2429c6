"""Rows, headings, numbers and dates, as any export writes them."""
