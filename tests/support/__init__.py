"""The harness that tests share."""
