"""The HTTP service: REST, MCP and the console."""
