"""What users can do. The REST routes, the console and MCP all call these."""
