"""What the YAML files hold."""
