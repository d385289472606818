"""Find the documented functions nearest to a piece of code."""
