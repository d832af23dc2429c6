"""The services' processes, and the points at which they can be made to fail."""
