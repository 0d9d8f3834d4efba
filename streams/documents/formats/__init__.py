"""Taking the text out of a file, and putting its translation back. Runs in a child process only."""
