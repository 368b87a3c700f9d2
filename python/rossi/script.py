"""Runs a sequence file, for `rossi --sequence FILE.py` and for the build."""

import os
import runpy
import sys
import traceback

from rossi.errors import ConfigurationError, did_you_mean, is_ours
from rossi.menu import Menu


def sequence_yaml(path: str) -> str:
    """The YAML of the `menu` that a file defines."""
    menu = runpy.run_path(path).get("menu")
    if not isinstance(menu, Menu):
        raise ConfigurationError("a sequence file must define `menu`, a rossi.Menu", path)
    return menu.yaml()


def nearest_attribute(error: BaseException) -> str:
    """Python 3.10 and 3.11 know whose attribute was missing, but format no suggestion."""
    owner, name = getattr(error, "obj", None), getattr(error, "name", None)
    if owner is None or name is None or sys.version_info >= (3, 12):
        return ""
    return did_you_mean(name, (valid for valid in dir(owner) if not valid.startswith("_")))


def explain(error: BaseException, path: str) -> str:
    """The traceback from the sequence file on, and for a mistake in it, without our own frames."""
    frames = list(traceback.extract_tb(error.__traceback__))
    while frames and frames[0].filename != path:
        del frames[0]
    if isinstance(error, ConfigurationError):
        frames = [frame for frame in frames if not is_ours(frame.filename)]
        ending = [str(error)]
    else:
        ending = traceback.format_exception_only(type(error), error)
        ending[-1] = ending[-1].rstrip() + nearest_attribute(error)
    return "".join(["Python stopped:\n", *traceback.format_list(frames), *ending]).rstrip()


def answer(shipped_sequences: str, path: str, descriptor: int) -> None:
    """Writes the YAML to the descriptor, or else what went wrong, and exits with 0 or 1."""
    os.set_inheritable(descriptor, False)
    sys.path.insert(1, os.path.dirname(os.path.abspath(path)))
    sys.path.append(shipped_sequences)
    sys.argv = [path]
    try:
        text, status = sequence_yaml(path), 0
    except BaseException as error:  # also SystemExit, which would leave no menu
        text, status = explain(error, path), 1
    with open(descriptor, "w", encoding="utf-8", errors="backslashreplace") as channel:
        channel.write(text)
    sys.exit(status)
