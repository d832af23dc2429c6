"""Abuse and threats, in English and Spanish."""
