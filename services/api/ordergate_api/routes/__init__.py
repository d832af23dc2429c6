"""The REST routes, one module for each subject. The console and MCP call the same functions."""
