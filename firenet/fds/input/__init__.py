"""The input file: its syntax, and what its records mean."""
