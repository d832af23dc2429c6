"""Indicators, backtests, risk measures and sizing, on prices that are given."""
