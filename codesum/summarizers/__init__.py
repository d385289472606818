"""The models that turn a function into a sentence."""
