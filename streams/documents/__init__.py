"""Translating files under deadlines that stop the work."""
