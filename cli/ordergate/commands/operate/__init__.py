"""Commands for operators and admins."""
