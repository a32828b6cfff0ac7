"""Exit statuses."""

SUCCESS, INPUT_ERRORS, FAILURE = 0, 1, 2


class UsageError(Exception):
    """Wrong usage or an unreadable file. The message is for the user."""
