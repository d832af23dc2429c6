"""The pre-trade checks of an account: its limits, its order rate and the halts."""
