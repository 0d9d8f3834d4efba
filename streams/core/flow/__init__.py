"""Which job is sent next, and whether its provider may be called now."""
