"""Statistics of reader studies. Nothing here imports Django."""
