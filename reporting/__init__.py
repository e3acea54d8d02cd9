"""The clinic: drafting, activation, the worklist, review, signing, feedback, and sending reports out."""
