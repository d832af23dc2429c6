"""The tools of an agent's own MCP servers."""
