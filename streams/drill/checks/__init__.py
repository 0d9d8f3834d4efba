"""The six guarantees, each a pure function of the evidence."""
