"""A team's own terms: names that stay as they are, and words whose translation is fixed. `finder.py` uses the rest."""
