"""The error that bad input raises."""

from collections.abc import Collection


class InputError(ValueError):
    """Something the user can put right. The command line prints the message without a traceback."""


def first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def require_choice(name: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise InputError(f"{name} is {value!r}, but must be one of {', '.join(choices)}.")
    return value
