"""The kill switch, and what each halt stopped."""
