"""The events of the append-only record, one module for each subject."""
