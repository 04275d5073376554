"""The loss terms, and how they are weighed against each other."""
