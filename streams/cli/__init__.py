"""The retranslate command."""
