"""A broker's export, read as what an account holds and what happened to it."""
