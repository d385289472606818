"""Corpora, training tasks, the training loop and metrics."""
