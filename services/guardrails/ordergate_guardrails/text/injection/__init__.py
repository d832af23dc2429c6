"""Prompt injection, in English and Spanish."""
