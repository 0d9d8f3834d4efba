"""Whether an answer can be published. `checks.py` runs the others, after `mend.py` has put right what it can."""
