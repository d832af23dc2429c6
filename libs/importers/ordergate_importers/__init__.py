"""Reads the files that brokers and data vendors export."""
