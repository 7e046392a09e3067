"""The error that bad input raises."""


class InputError(ValueError):
    """Something the user can put right. The command line prints the message without a traceback."""


def first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]
