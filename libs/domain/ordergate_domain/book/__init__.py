"""Positions, cash and exposure, and what a fill does to them."""
