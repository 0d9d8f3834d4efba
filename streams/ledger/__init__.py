"""SQL tables projected from the outcome topics: what people read. The pipeline never does."""
