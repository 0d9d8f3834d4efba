"""What the commands and the console read from the tables."""
