"""`retranslate doctor`: checks of a set-up, and what they find."""
