"""The formats of TradingView and AsyncAPI."""
