"""What a symbol is: its currency, tick, lot and value in dollars."""
