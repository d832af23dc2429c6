"""Tools that read an account, and that place or cancel paper orders."""
