"""What the sink and the API's feed decide: which statement is due for a thing, and what it is given."""
