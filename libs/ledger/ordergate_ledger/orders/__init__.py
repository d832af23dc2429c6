"""Orders, from their creation to their last execution report."""
