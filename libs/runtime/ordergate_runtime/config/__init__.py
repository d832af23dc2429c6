"""Settings, and the YAML of agents, policies and accounts."""
