"""From summaries to verified bytes, then to an atomic write or a diff."""
