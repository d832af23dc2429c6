"""The formats of TradingView, n8n and AsyncAPI."""
