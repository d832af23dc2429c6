"""The queries behind the Prometheus metrics."""
