"""Whole deployments of real processes: started as an operator would start them, and broken on purpose."""
