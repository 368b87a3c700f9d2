"""Starts Dask: on this machine, or through a batch system. Each worker runs one shard at a time.

Whoever reaches a Dask scheduler can run code on it. So ours speak TLS with keys made for the one
job, and their web pages, which have no keys, stay on loopback.
"""

import contextlib
import copy
import logging
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Callable, Optional

from rossi.distributed.job import JobError
from rossi.errors import require

SUBMIT_COMMANDS = {"htcondor": "condor_submit", "slurm": "sbatch"}
LOOPBACK = "127.0.0.1"
NO_DASHBOARD = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}

# What a cluster needs to have called now and then, while shards are left.
Tend = Optional[Callable[[], None]]


def check(cluster: object, options: Mapping[str, Any]) -> None:
    """Before anything is written."""
    if cluster == "local":
        require("a distributed replay", "distributed", "cryptography")
    elif cluster in SUBMIT_COMMANDS:
        require("a batch system", "distributed", "dask_jobqueue", "cryptography")
        if not shutil.which(command := SUBMIT_COMMANDS[str(cluster)]):
            raise JobError(f"there is no {command} here: run this on a host that can submit jobs")
    elif not (hasattr(cluster, "submit") or (isinstance(cluster, str) and "://" in cluster)):
        raise ValueError(
            f"the cluster must be local, htcondor, slurm or a scheduler's address, not '{cluster}'"
        )
    elif options:
        raise ValueError("cluster options are for a cluster that is started here")
    else:
        require("a distributed replay", "distributed")


def local(workers: int, options: Mapping[str, Any]) -> Any:
    from distributed import LocalCluster

    defaults = {
        "host": LOOPBACK,
        "security": True,
        "n_workers": workers,
        "threads_per_worker": 1,
        "memory_limit": 0,  # a worker holds no data
        "silence_logs": logging.CRITICAL,
        "scheduler_kwargs": NO_DASHBOARD,
    }
    return LocalCluster(**{**defaults, **options})


def careful_job(kind: str, refusals: list[str]) -> type:
    """dask-jobqueue's own only logs a submission that fails, and quotes no path."""
    from dask_jobqueue import htcondor, slurm
    from distributed.core import Status

    base: Any = {"htcondor": htcondor.HTCondorJob, "slurm": slurm.SLURMJob}[kind]

    class CarefulJob(base):  # type: ignore[misc]
        def __init__(self, *arguments: Any, security: Any = None, **options: Any) -> None:
            security = copy.copy(security)
            for file in ("tls_ca_file", "tls_worker_cert", "tls_worker_key"):
                if path := getattr(security, file, None):
                    setattr(security, file, shlex.quote(path))
            super().__init__(*arguments, security=security, **options)

        async def start(self) -> None:
            try:
                await super().start()
            except (OSError, RuntimeError, ValueError) as error:
                refusals.append(" ".join(str(error).rpartition("stderr:")[2].split()))
                self.status = Status.running

        async def close(self) -> None:
            with contextlib.suppress(OSError):
                await super().close()
            self.status = Status.closed

    return CarefulJob


def new_keys(folder: Path) -> Any:
    """In files, where batch jobs find them."""
    from distributed import Security

    made = Security.temporary()
    (folder / "cert").write_text(made.tls_client_cert)
    (folder / "key").write_text(made.tls_client_key)
    roles, parts = ("client", "scheduler", "worker"), ("cert", "key")
    files = {f"tls_{role}_{part}": str(folder / part) for role in roles for part in parts}
    return Security(require_encryption=True, tls_ca_file=str(folder / "cert"), **files)


def batch_options(kind: str, streams: int, folder: Path, given: Mapping[str, Any]) -> Any:
    """The user's come first, then those of Dask's configuration files, then ours."""
    import dask

    def configured(name: str) -> Any:
        return given.get(name) or dask.config.get(f"jobqueue.{kind}.{name}", None)

    logs = str(folder / "logs")
    defaults = {
        "memory": f"{1 + (streams + 1) // 2}GiB",  # a stream holds about 3 batches and its pool
        "python": shlex.quote(sys.executable),
        "log_directory": logs if shlex.quote(logs) == logs else None,
        **({"disk": "1GB"} if kind == "htcondor" else {}),
    }
    one_shard = ["--nthreads", "1", "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
    return {
        "cores": streams,
        "processes": 1,
        "silence_logs": logging.CRITICAL,
        **{name: configured(name) or value for name, value in defaults.items()},
        **given,
        "scheduler_options": {**NO_DASHBOARD, **(configured("scheduler_options") or {})},
        "worker_extra_args": [*one_shard, *(configured("worker_extra_args") or [])],
    }


@contextlib.contextmanager
def batch(
    kind: str, workers: int, streams: int, folder: Path, given: Mapping[str, Any]
) -> Iterator[tuple[Any, Tend]]:
    from dask_jobqueue import JobQueueCluster

    refusals: list[str] = []

    def tend() -> None:
        jobs = list(cluster.workers.values())
        if jobs and not any(job.job_id for job in jobs):
            raise JobError(f"{SUBMIT_COMMANDS[kind]} failed: {refusals[-1]}")
        cluster.scale(jobs=workers)  # which also replaces those that have ended

    options = batch_options(kind, streams, folder, given)
    with tempfile.TemporaryDirectory(prefix="keys-", dir=folder) as keys:  # for its owner only
        security = options.pop("security", True)
        security = new_keys(Path(keys)) if security is True else security or None
        job = careful_job(kind, refusals)
        with JobQueueCluster(job_cls=job, security=security, **options) as cluster:
            yield cluster, tend


@contextlib.contextmanager
def connected(
    cluster: Any, workers: int, streams: int, folder: Path, options: Mapping[str, Any]
) -> Iterator[tuple[Any, Tend]]:
    """Gives a client. What is started here is stopped when the block ends."""
    from distributed import Client

    tend: Tend = None
    with contextlib.ExitStack() as started:
        try:
            if cluster == "local":
                cluster = started.enter_context(local(workers, options))
            elif cluster in SUBMIT_COMMANDS:
                jobs = batch(cluster, workers, streams, folder, options)
                cluster, tend = started.enter_context(jobs)
            if not isinstance(cluster, Client):
                cluster = started.enter_context(Client(cluster, set_as_default=False))
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise JobError(f"cannot start Dask: {error}") from error
        yield cluster, tend
