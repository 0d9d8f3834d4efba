"""What a translation must keep as it is, and hiding that from the provider."""
