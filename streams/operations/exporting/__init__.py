"""Translations and dead letters as files, for `export` and `dlq export`."""
