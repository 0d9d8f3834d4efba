"""What `run` does: the roles in one process, or in child processes under one parent."""
