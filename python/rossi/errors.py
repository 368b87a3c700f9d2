"""Errors that point at the user's own line, at the nearest valid name, or at what to install."""

from __future__ import annotations

import difflib
import functools
import importlib.util
import inspect
import os
import sys
from collections.abc import Iterable
from typing import Callable, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., object])


def is_ours(file: str) -> bool:
    return os.path.dirname(file) == os.path.dirname(__file__)


def user_place() -> str:
    """The "file:line" of the innermost call from outside this package."""
    frame = inspect.currentframe()
    while frame and is_ours(frame.f_code.co_filename):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else "rossi"


def did_you_mean(wrong: str, valid: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(wrong, list(valid), n=1, cutoff=0)
    return f"; did you mean '{nearest[0]}'?" if nearest else ""


def printable(text: str) -> str:
    """On one line, whatever is in the name of a file."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


class ConfigurationError(Exception):
    """A mistake in a sequence."""

    def __init__(self, message: str, place: str | None = None) -> None:
        super().__init__(f"{place or user_place()}: {message}")


class UnknownNameError(ConfigurationError, AttributeError):
    """There is no such algorithm or output."""


def suggests_keywords(function: Function) -> Function:
    """Answers a misspelt keyword with the nearest one that the function has."""
    valid = list(inspect.signature(function).parameters)

    @functools.wraps(function)
    def call(*positional: object, **arguments: object) -> object:
        for key in arguments:
            if key not in valid:
                raise ConfigurationError(
                    f"{function.__qualname__} has no argument '{key}'{did_you_mean(key, valid)}"
                )
        return function(*positional, **arguments)

    return cast(Function, call)


def require(purpose: str, *packages: str) -> None:
    """For the packages that analysis needs and sequences do not."""
    absent = (name for name in packages if importlib.util.find_spec(name) is None)
    missing = " ".join({"sklearn": "scikit-learn"}.get(name, name) for name in absent)
    if missing:
        raise ImportError(
            f"{purpose} needs packages that are not installed: run `{sys.executable} -m pip "
            f"install {missing}`, or use a Python that has them ($ROSSI_PYTHON chooses it)"
        )
