"""Bringing the tables up to date with the outcome topics."""
