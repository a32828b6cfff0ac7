"""Exit statuses."""

SUCCESS, INPUT_ERRORS, FAILURE = 0, 1, 2


class UsageError(Exception):
    """Wrong usage or an unreadable file. The message is for the user."""


def describe_bug(error: Exception) -> str:
    return f"nvvm-lsp failed, which is a bug: {type(error).__name__}: {error}"
