"""What travels on the bus or over HTTP."""
