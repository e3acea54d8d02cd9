"""Keeping things safely: files, caches, and reading the database a page or a batch at a time."""
