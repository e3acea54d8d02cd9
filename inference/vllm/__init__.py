"""Generation on a vLLM server: one that is running, or one that a job starts for itself."""
