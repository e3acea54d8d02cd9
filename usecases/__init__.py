"""A use case is one typed request. This is its base, and those of the forms and commands that are built on it."""
