"""Find undocumented functions and write their doc comments with a local model."""

__version__ = "0.1.0"
