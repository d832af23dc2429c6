"""Made-up prices, for trying Ordergate out."""
