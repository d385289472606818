"""The parameter, return and exception sections of a doc comment."""
