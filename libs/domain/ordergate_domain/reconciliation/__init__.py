"""How the book is compared with the broker's, and what their differences mean."""
