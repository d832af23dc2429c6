"""Price alerts, and the queue of notifications."""
