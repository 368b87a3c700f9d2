"""A job and its folder, which holds the finished shards until they are merged.

job.json                 what the shards were made from
shards-NAME/orders.json  how a worker makes one; NAME is new at each restart
shards-NAME/17/          the outputs of shard 17, and its result.json
"""

from __future__ import annotations

import argparse
import contextlib
import errno
import fcntl
import json
import os
import re
import secrets
import shutil
import tempfile
from pathlib import Path
from typing import Any

from rossi import files, paths, running
from rossi.distributed import options as kinds
from rossi.distributed import task
from rossi.menu import OUTPUT_KEYS
from rossi.options import words
from rossi.program import environment, program
from rossi.running import Json

FORMAT = 1
MAX_SHARDS = 1_000_000
SHARDS = re.compile("shards-[0-9a-f]{8}")  # an abandoned attempt can keep one from being removed

# A shard should be worth a process, and cheap to lose. Each worker should get several.
SMALL_SHARD_BYTES, LARGE_SHARD_BYTES, SHARDS_A_WORKER = 32 << 20, 2 << 30, 4


class JobError(running.ProgramError):
    """The job cannot go on. Its finished shards are kept."""


def save(path: Path, value: Json) -> None:
    files.write_text(path, json.dumps(value, indent=1), force=True)


def stamp(path: str | Path) -> list[int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns] if os.path.isfile(path) else []


def blobs_in(folder: str | Path | None) -> Json:
    return {path.name: stamp(path) for path in paths.blobs_of(Path(folder))} if folder else {}


class Plan:
    """What is asked for. The program checks it here, on no events, before any worker starts."""

    def __init__(self, inputs: running.Files, options: argparse.Namespace) -> None:
        names = [inputs] if isinstance(inputs, (str, os.PathLike)) else list(inputs)
        paths.refuse_streams(map(os.fsdecode, names), "every shard reads its input")
        self.files, self.options = running.listed(names), options
        self.program = os.path.abspath(shutil.which(program()) or program())
        self.words = words(
            options, [*kinds.CONFIGURATION, *kinds.RESOURCES, *kinds.contents(), *kinds.PACE]
        )
        self.records = {"output.mdf": options.output} if options.output else {}
        self.outputs = [f"--output={task.HERE}/output.mdf"] * len(self.records)
        for number, route in enumerate(options.route):
            bits, _, path = route.partition("=")
            if not path:
                raise ValueError(f"--route needs bits and a file, as in 3,4=align.mdf: '{route}'")
            self.records[f"route{number}.mdf"] = path
            self.outputs.append(f"--route={bits}={task.HERE}/route{number}.mdf")
        folders = {
            "histograms": options.histograms,
            "dump": options.dump,
            "tuple-folder": options.tuple and (options.tuple_folder or "."),
        }
        self.folders = {name: Path(path) for name, path in folders.items() if path}
        self.outputs += [f"--{name}={task.HERE}/{name}" for name in self.folders]

        with tempfile.TemporaryDirectory() as scratch:
            trial = ["replay", *self.files, *self.words, *task.placed(self.outputs, Path(scratch))]
            trial += ["--shard=0/1", "--events=0", "--backend=cpu", "--json"]
            # Any warning will come again from the shards.
            answer = json.loads(running.output_of(*trial, quiet=True))
            self.table_names = [name for name in task.sizes_in(Path(scratch)) if "/" in name]
            written = next((Path(scratch, name) for name in self.records), None)
            configuration = running.configuration(written) if written else {}
        self.output_keys = {key: configuration.get(key) for key in OUTPUT_KEYS}
        self.config_id: int = answer["config_id"]
        self.input_bytes: int = answer["shard"]["input_bytes"]
        self.inputs: list[str] = answer["shard"]["files"]
        if not all(self.inputs):
            raise ValueError("the name of an input file is not UTF-8: rename it, or link to it")

    def destination(self, name: str) -> Path:
        """Of a file that a shard writes into one of the folders."""
        kind, _, file = name.partition("/")
        return self.folders[kind] / file

    def identity(self) -> Json:
        """All that a shard's contents depend on, each under words for a message."""
        options, inputs = self.options, [os.path.realpath(path) for path in self.inputs]
        runs = Path(options.conditions).glob("[0-9]*") if options.conditions else []
        return {
            "the configuration": self.config_id,
            **{f"the {key}": value for key, value in self.output_keys.items()},
            "the list of input files": inputs,
            **{f"the file {path}": stamp(path) for path in inputs},
            "the program": stamp(self.program),
            "a plug-in": [stamp(path) for path in options.plugin],
            "the field": [stamp(str(path)) for path in own_field(options.constants)],
            "the geometry": blobs_in(options.geometry),
            "the option --conditions": bool(options.conditions),
            **{f"the folder of conditions for run {run.name}": blobs_in(run) for run in runs},
            **{f"the option --{name}": words(options, [name]) for name in kinds.contents()},
            "the choice of outputs": self.outputs,
        }

    def suitable_shards(self, workers: int) -> int:
        several = min(SHARDS_A_WORKER * workers, self.input_bytes // SMALL_SHARD_BYTES)
        return min(max(several, self.input_bytes // LARGE_SHARD_BYTES + 1), MAX_SHARDS)


def own_field(constants: str | None) -> list[Path]:
    return list(Path(constants).glob("field.txt")) if constants else []


def first_change(then: Json, now: Json) -> str | None:
    """Conditions for further runs may be added, since no finished shard can have used them."""
    return next((what for what in then if then[what] != now.get(what)), None)


class Job:
    """Holds the folder's lock until it is closed."""

    def __init__(self, plan: Plan, folder: Path) -> None:
        self.plan, self.folder = plan, folder.absolute()
        self.folder.mkdir(parents=True, exist_ok=True)
        found = {name for name in os.listdir(self.folder) if not SHARDS.fullmatch(name)}
        if found and "job.lock" not in found:
            raise JobError(f"{folder} holds other files than a job's: name a new folder")
        self.lock = (self.folder / "job.lock").open("w")
        try:
            fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno in (errno.EAGAIN, errno.EACCES):  # else the file system has no locks
                self.lock.close()
                raise JobError(f"another process is running the job in {folder}") from None

    def stored(self) -> Json | None:
        path = self.folder / "job.json"
        try:
            stored = dict(json.loads(path.read_bytes()))
            if stored["format"] == FORMAT and SHARDS.fullmatch(stored["name"]):
                return stored
        except FileNotFoundError:
            return None
        except (KeyError, TypeError, ValueError):
            pass
        raise JobError(f"{path} is damaged, or from a later release: remove its folder")

    def begin(self, shards: int | None, workers: int, *, restart: bool) -> None:
        """Without `shards`, a job keeps the number that it has, or gets a suitable one."""
        self.identity, stored = self.plan.identity(), self.stored()
        if stored and (restart or not any((self.folder / stored["name"]).glob("*/result.json"))):
            shutil.rmtree(self.folder / stored["name"], ignore_errors=True)
            stored = None
        if stored:
            self.refuse(first_change(stored["identity"], self.identity))
            self.refuse("the number of shards" if shards not in (None, stored["shards"]) else None)
        name = stored["name"] if stored else f"shards-{secrets.token_hex(4)}"
        self.count: int = (
            stored["shards"] if stored else shards or self.plan.suitable_shards(workers)
        )
        self.shards = self.folder / name
        job = {"format": FORMAT, "name": name, "shards": self.count, "identity": self.identity}
        save(self.folder / "job.json", job)
        self.shards.mkdir(exist_ok=True)
        save(self.shards / task.ORDERS, self.orders())

    def check_unchanged(self) -> None:
        self.refuse(first_change(self.identity, self.plan.identity()))

    def refuse(self, change: str | None) -> None:
        if change:
            raise JobError(
                f"{change} has changed since the job in {self.folder} began, and shards from "
                "before and after cannot be mixed: give --restart to drop them"
            )

    def orders(self) -> Json:
        plan, device = self.plan, words(self.plan.options, kinds.DEVICE)
        return {
            "command": [plan.program, "replay", *plan.files, *plan.words, *device, "--json"],
            "outputs": plan.outputs,
            "working_folder": os.getcwd(),
            "environment": {k: v for k, v in environment().items() if k.startswith("ROSSI_")},
            "shards": self.count,
            "config_id": plan.config_id,
            "input_bytes": plan.input_bytes,
        }

    def result(self, index: int) -> Json | None:
        """A shard that has lost some of its bytes is removed, to be made again."""
        folder = self.shards / str(index)
        with contextlib.suppress(OSError, KeyError, ValueError):
            result: dict[str, Any] = json.loads((folder / task.RESULT).read_bytes())
            if result["sizes"] == task.sizes_in(folder):
                return result
        shutil.rmtree(folder, ignore_errors=True)
        return None

    def finished(self) -> dict[int, Json]:
        """It lists the folder, since NFS would remember a name that was not found."""
        indices = sorted(int(name) for name in os.listdir(self.shards) if name.isdigit())
        return {index: result for index in indices if (result := self.result(index))}

    def remove(self) -> None:
        """Only what the job has made, since an output may lie in the folder."""
        for name in os.listdir(self.folder):
            if SHARDS.fullmatch(name) or name == "logs" or name.startswith("keys-"):
                shutil.rmtree(self.folder / name, ignore_errors=True)
        (self.folder / "job.json").unlink()
        (self.folder / "job.lock").unlink()
        self.close()
        with contextlib.suppress(OSError):
            self.folder.rmdir()

    def close(self) -> None:
        self.lock.close()
