"""The one exception that qindex raises on purpose."""


class QindexError(Exception):
    """Something that the user can put right. The message is one line: the cause, then the fix."""
