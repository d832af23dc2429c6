"""Commands that start a stack."""
