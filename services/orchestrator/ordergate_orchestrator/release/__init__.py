"""From a planned run to its orders on the stream."""
