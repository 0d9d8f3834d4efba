"""The dedupe table as operators reach it: read from its changelog, exported and imported."""
