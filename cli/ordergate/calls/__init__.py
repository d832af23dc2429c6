"""How the commands call a running stack."""
