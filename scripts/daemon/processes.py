"""Runs the program for the daemon's measurements."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PROGRAM = Path(os.environ.get("ROSSI_BUILD", Path(__file__).parents[2] / "build")) / "rossi"


def rossi(*arguments: object) -> Any:
    """The summary of a command, which must succeed."""
    command = [str(PROGRAM), *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


@contextmanager
def background(log: Path, *arguments: object) -> Iterator["subprocess.Popen[bytes]"]:
    """A command that is killed in the end, if it is still there."""
    command = [str(PROGRAM), *map(str, arguments), "--json"]
    with (
        log.open("w") as file,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=file) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def summary_of(process: "subprocess.Popen[bytes]") -> Any:
    """Waits for a command, which must succeed."""
    output, _ = process.communicate()
    if process.returncode:
        raise SystemExit(f"{process.args!r} ended with status {process.returncode}")
    return json.loads(output)


def start_run(control: str) -> None:
    for command in ("configure", "start"):
        rossi("ctl", control, command)
