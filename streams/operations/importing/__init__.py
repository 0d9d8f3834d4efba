"""Failures from a file, a folder or a query: read, planned, kept and sent."""
