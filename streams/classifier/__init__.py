"""The agent that reads failures and fans them out to the tiers."""
