"""The agent that owns the dedupe table and calls the providers."""
