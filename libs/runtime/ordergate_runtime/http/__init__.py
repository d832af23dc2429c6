"""The HTTP server that the api and the monitor port share."""
