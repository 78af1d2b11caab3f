"""Failures that reach the user as one line, with no traceback."""


class LassogateError(Exception):
    """The job could not be done. The message names the cause and, where known, the remedy."""

    exit_status = 1


class UsageError(LassogateError):
    """The command or the configuration is wrong."""

    exit_status = 2


class UnusableFileError(LassogateError):
    """One input file cannot be used; a command over many files goes on to the next."""
