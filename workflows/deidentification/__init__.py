"""Doing for a stored dataset what an import does now, so that it holds no identifier."""
