"""The error that bad input raises."""


class InputError(ValueError):
    """Something the user can put right. The command line prints the message without a traceback."""
