"""The error that bad input raises."""

from collections.abc import Collection
from importlib import import_module
from typing import Any


class InputError(ValueError):
    """Something the user can put right. The command line prints the message without a traceback."""


def first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def require_choice(name: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise InputError(f"{name} is {value!r}, but must be one of {', '.join(choices)}.")
    return value


def import_extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"This needs {module.split('.')[0]}. Install it with: pip install 'hf-lowres[{extra}]'"
        ) from None
