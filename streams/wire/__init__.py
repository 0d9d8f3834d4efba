"""Records as bytes: Avro by the schemas in schemas/, or JSON."""
