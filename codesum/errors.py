"""The failures that codesum expects and explains in one line."""


class CodesumError(Exception):
    """Something that the user can put right; the message says what."""


def explain(error: Exception) -> str:
    """Return the cause of an error without Python's decoration."""
    return error.strerror if isinstance(error, OSError) and error.strerror else str(error)
