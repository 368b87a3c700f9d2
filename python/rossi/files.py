"""The one way in which the package writes a file.

A command calls `check_outputs` before its work, and `writing` or `write_text` after it.
"""

from __future__ import annotations

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from rossi.running import File

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")  # for a spreadsheet


def is_stream(path: File) -> bool:
    """A pipe or a device, which is written as it is, and has nothing to lose."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def refuse_existing(path: File, *, force: bool) -> None:
    if os.path.isfile(path) and not force:
        raise FileExistsError(
            f"{os.fspath(path)} exists: use --force (in Python, force=True) to overwrite it"
        )


def check_outputs(outputs: Iterable[File | None], inputs: Iterable[File], *, force: bool) -> None:
    """Not even `force` lets an output be an input, or another output. None stands for no file."""
    existing = list(filter(os.path.exists, inputs))
    taken = set()
    for path in (Path(output) for output in outputs if output is not None):
        if is_stream(path):
            continue
        target = Path(os.path.realpath(path))
        if path.is_file() and any(map(path.samefile, existing)):
            raise ValueError(f"the output {path} is also an input")
        if target in taken:
            raise ValueError(f"{path} is named as an output twice")
        taken.add(target)
        refuse_existing(path, force=force)
        if path.is_dir():
            raise ValueError(f"cannot write {path}: it is a folder")
        if not target.parent.is_dir():
            raise ValueError(f"cannot write {path}: there is no folder {target.parent}")
        if not all(os.access(each, os.W_OK) for each in (target, target.parent) if each.exists()):
            raise ValueError(f"cannot write {path}: it or its folder is read-only")


def sync(path: File) -> None:
    """Takes a file, or the names in a folder, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def writing(path: File, *, force: bool = False) -> Iterator[IO[bytes]]:
    """The new file gets its name when the block has ended well and its bytes are on the disk.

    Until then an old file of that name is untouched. A link is followed, and stays a link.
    """
    check_outputs([path], [], force=force)
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".rossi-{secrets.token_hex(8)}.partial")
    try:
        if is_stream(path):
            with open(path, "wb") as stream:
                yield stream
            return
        try:
            with open(partial, "x+b") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                yield file
            sync(partial)
            refuse_existing(path, force=force)  # it may have appeared meanwhile
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
        sync(target.parent)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise


def write_text(path: File, text: str, *, force: bool = False) -> None:
    """As UTF-8. A byte of a file's name that is no character becomes a question mark."""
    with writing(path, force=force) as file:
        file.write(text.encode(errors="replace"))


def csv_text(text: str) -> str:
    """With an apostrophe in front, if a spreadsheet would take the cell for a formula."""
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text
