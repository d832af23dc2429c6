"""Planning with a model: its prompt, its loop with tools, its budget and its output."""
