"""How each account last compared with its broker, and the breaks that are open."""
