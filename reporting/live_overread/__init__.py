"""A second look at reports that were signed elsewhere."""
