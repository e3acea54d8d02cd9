"""What spans packages: pipeline, experiment, demo, drafting, activation, backup, deletion and erasure."""
