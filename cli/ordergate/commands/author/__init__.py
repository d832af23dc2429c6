"""Commands for those who write agents and policies."""
