"""An order's states, and what a broker is given."""
