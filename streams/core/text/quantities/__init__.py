"""Reading numbers with their units, scales and currencies, in many languages."""
