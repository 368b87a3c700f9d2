"""What a worker does for a shard. It is sent by value, so it imports nothing of `rossi`.

Each attempt writes into a new folder, which takes the shard's number as its name once it is whole.
So neither a dead attempt nor a second live one can spoil a result.
"""

from __future__ import annotations

import fcntl
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
from pathlib import Path
from typing import Any

ORDERS, RESULT = "orders.json", "result.json"
HERE = "<folder>"  # in the options for the outputs


def placed(outputs: list[str], folder: Path) -> list[str]:
    return [word.replace(HERE, str(folder)) for word in outputs]


def run_tied(command: list[str], **options: Any) -> tuple[int, bytes, bytes]:
    """The program ends with this process, even one that is killed: it holds a pipe from here, and
    gets SIGIO when that closes."""
    theirs, ours = os.pipe()
    options.update(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    try:
        process = subprocess.Popen(command, pass_fds=[theirs], **options)
        fcntl.fcntl(theirs, fcntl.F_SETOWN, process.pid)
        fcntl.fcntl(theirs, fcntl.F_SETFL, os.O_ASYNC)
        output, messages = process.communicate()
        return process.returncode, output, messages
    finally:
        os.close(ours)
        os.close(theirs)


def sizes_in(folder: Path) -> dict[str, int]:
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != RESULT)
    return {str(path.relative_to(folder)): path.stat().st_size for path in files}


def flush(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


def make(orders: dict[str, Any], index: int, folder: Path) -> None:
    command = [*orders["command"], *placed(orders["outputs"], folder)]
    status, output, said = run_tied(
        [*command, f"--shard={index}/{orders['shards']}"],
        cwd=orders["working_folder"],
        env={**os.environ, **orders["environment"]},
    )
    messages = [line.removeprefix("rossi: ") for line in said.decode(errors="replace").splitlines()]
    if status < 0:
        raise RuntimeError(f"rossi was ended by signal {-status} ({signal.strsignal(-status)})")
    if status > 1 or not output:
        raise RuntimeError(messages[-1] if messages else f"rossi ended with status {status}")
    summary = json.loads(output)
    if summary["config_id"] != orders["config_id"]:
        raise RuntimeError("the configuration is not the one that the job began with")
    if summary.pop("shard")["input_bytes"] != orders["input_bytes"]:
        raise RuntimeError("the input has changed, or this host does not see all of it")
    result = {"summary": summary, "messages": messages, "sizes": sizes_in(folder)}
    (folder / RESULT).write_text(json.dumps(result), encoding="ascii")
    for name in [*result["sizes"], RESULT]:
        flush(folder / name)


def run(shards: str, index: int) -> str | None:
    """Returns the cause of a failure."""
    finished = Path(shards, str(index))
    attempt = finished.with_suffix(f".attempt-{secrets.token_hex(4)}")
    try:
        if not finished.exists():
            attempt.mkdir()
            make(json.loads(Path(shards, ORDERS).read_bytes()), index, attempt)
            attempt.rename(finished)
    except (OSError, RuntimeError, ValueError) as error:
        shutil.rmtree(attempt, ignore_errors=True)
        if not finished.exists():
            return f"on {socket.gethostname()}: {error}"
    return None
