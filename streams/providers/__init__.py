"""Calls to translation APIs: one transport, and one small adapter for each protocol, in `vendors/`."""
