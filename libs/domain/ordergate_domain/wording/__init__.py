"""Sentences for people, shared by the terminal, the console and notifications."""
