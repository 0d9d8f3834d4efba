"""What operators do to the pipeline, free of any user interface."""
