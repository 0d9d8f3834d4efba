"""From a record on `failures` to a decision: validation, rules and classification."""
