"""One adapter for each `kind` of provider, with the helpers that only one of them needs."""
