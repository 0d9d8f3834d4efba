"""The public API. Its names are imported from `streams`."""
