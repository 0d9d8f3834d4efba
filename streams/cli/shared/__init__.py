"""What several commands use. Every module beside this package is one command."""
