"""Runs services in a process, for `serve`, `up` and `demo`."""
