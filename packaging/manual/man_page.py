"""Writes rossi(1)."""

import time
from collections.abc import Iterator

from description import Command

HEAD = r""".SH NAME
rossi \- a first-level software trigger for LHCb
.SH SYNOPSIS
.B rossi
.I COMMAND
.RI [ ARGUMENT ...]
.br
.B rossi
.RI [ COMMAND ]
.B \-\-help
.br
.B rossi \-\-version
.SH DESCRIPTION
Rossi reads LHCb's raw events, reconstructs each in full on a GPU or a CPU,
and writes those that a line accepts.
.B rossi demo
needs no input.
Results go to standard output, and messages to standard error.
.SH COMMANDS"""

TAIL = r""".SH EXIT STATUS
.TP
.B 0
Done.
.TP
.B 1
Finished, but input was damaged or missing; all that was sound was processed.
Also: the back ends differ, or a daemon would not obey.
.TP
.B 2
Could not start or go on: usage, configuration, geometry, device or output.
.SH ENVIRONMENT
.TP
.B ROSSI_HOME
The folder of shipped files, in place of the nearest
.I share/rossi
above the program.
.TP
.B ROSSI_PYTHON
The interpreter for sequence files, and for commands that are written in Python.
.TP
.BR ROSSI_CACHE ", " ROSSI_PROFILES
The folders of
.B \-\-specialise
and
.BR \-\-tuned .
.SH SEE ALSO
The guides in
.IR share/doc/rossi .
"""


def escaped(text: str) -> str:
    """So that what is copied from the page can be typed."""
    for plain, roff in (("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga")):
        text = text.replace(plain, roff)
    return r"\&" + text if text.startswith(".") else text


def section(command: Command) -> Iterator[str]:
    yield f".SS rossi {escaped(command.name)} {command.operands}".rstrip() + " [OPTION...]"
    yield escaped(command.summary) + "."
    for option in command.options:
        value = rf" \fI{escaped(option.value)}\fR" if option.value else ""
        yield from (".TP", rf"\fB{escaped(option.name)}\fR{value}", escaped(option.help))
    yield from (".PP", "Examples:", ".RS 4", ".nf", *map(escaped, command.examples), ".fi", ".RE")


def man_page(commands: list[Command], version: str, seconds: float) -> str:
    date = time.strftime("%Y-%m-%d", time.gmtime(seconds))
    sections = (line for command in commands for line in section(command))
    return "\n".join([f'.TH ROSSI 1 {date} "{version}"', ".nh", ".ad l", HEAD, *sections, TAIL])
