"""The error that users see."""


class ToddleError(Exception):
    """Something the user can put right. The message names the cause; commands print it with no traceback."""
