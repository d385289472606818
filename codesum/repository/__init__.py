"""Settings, file discovery, git questions and caches."""
