"""Price alerts, and the queue of what people have yet to be told."""
