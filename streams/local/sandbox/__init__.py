"""A stand-in translation API that speaks the `http` protocol, with faults and a billing meter. It pseudo-translates."""
