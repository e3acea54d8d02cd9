"""The HTTP API. It reads through the same access rules as the pages, and writes through their forms."""
