"""The demo: a batch of failures, a crash and a replay on a real broker, then the accounts."""
