"""Writing successes and withdrawals into the team's database, in order and exactly once."""
