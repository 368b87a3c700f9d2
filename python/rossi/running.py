"""Runs the program, which is the only reader of raw files, and takes its answers as JSON."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Union

from rossi.program import environment, program

File = Union[str, "os.PathLike[str]"]
Files = Union[File, Iterable[File]]
Json = dict[str, Any]

DAMAGED_INPUT = 1  # the exit status


class ProgramError(RuntimeError):
    """`rossi` could not do what was asked. The text is its own message."""


class DamageWarning(UserWarning):
    """Some input was damaged, or an alarm was raised. All that was sound has been read."""


def listed(files: Files) -> list[str]:
    """The paths, spelt so that none can be taken for an option."""
    several = [files] if isinstance(files, (str, os.PathLike)) else files
    paths = (os.fspath(file) for file in several)
    return [os.path.join(os.curdir, path) if path.startswith("-") else path for path in paths]


@contextlib.contextmanager
def started(
    *arguments: str, said: list[str] | None = None, **options: Any
) -> Iterator[Iterable[str]]:
    """Gives the lines that the program prints, and judges its exit status when the block ends.

    If it finishes, its messages are added to `said`, or else become a warning.
    """
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("env", environment())
    with tempfile.TemporaryFile("w+", errors="replace") as messages:
        command = [program(), *arguments]
        with subprocess.Popen(command, stderr=messages, encoding="utf-8", **options) as process:
            try:
                yield process.stdout or []
            except BaseException:
                process.kill()
                raise
        messages.seek(0)
        text = messages.read().replace("rossi: ", "").strip()
    if process.returncode not in (0, DAMAGED_INPUT):
        raise ProgramError(text or f"rossi ended with status {process.returncode}")
    if said is not None:
        said += text.splitlines()
    elif text:
        warnings.warn(text, DamageWarning if process.returncode else UserWarning, stacklevel=1)


def output_of(*arguments: str, quiet: bool = False) -> str:
    with started(*arguments, said=[] if quiet else None) as output:
        return "".join(output)


def configuration(source: File, options: Sequence[str] = ()) -> Json:
    """The resolved configuration of a sequence or an output file. Its scalars are all strings."""
    text = output_of("inspect", *listed(source), "--configuration", "--json", *options)
    return dict(json.loads(text))


def events_in(listing: Iterable[str]) -> Iterator[Json]:
    return (json.loads(line.rstrip(",\n")) for line in listing if line.startswith('{"run"'))


def listed_events(files: Files, *, truth: bool, stdin: int | None = None) -> Iterator[Json]:
    """The events of `rossi inspect --candidates`, one at a time."""
    inputs = listed(files) if stdin is None else ["-"]
    option = "--truth" if truth else "--candidates"
    with started("inspect", *inputs, option, "--json", stdin=stdin) as output:
        yield from events_in(output)


def triggered_events(files: Files, options: Sequence[str], *, truth: bool) -> Iterator[Json]:
    """Every event of the files, as `rossi replay` decides it. Lines go by their decision IDs."""
    source, sink = os.pipe()
    arguments = ["replay", *listed(files), *options, "--keep-all", "--output", f"/dev/fd/{sink}"]
    replay = started(*arguments, pass_fds=[sink], stdout=subprocess.DEVNULL)
    with open(source), open(sink, "w") as ours, replay:
        ours.close()
        yield from listed_events([], truth=truth, stdin=source)
