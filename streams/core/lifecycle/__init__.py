"""The life of a job: `step` and the transitions that it chooses between."""
