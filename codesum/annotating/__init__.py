"""What `annotate` does with the gaps that it finds."""
