"""Has the parts of a sample run side by side: on this machine's cores, or on Dask's workers."""

from __future__ import annotations

import concurrent.futures as futures
import contextlib
import functools
import itertools
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from rossi import running
from rossi.distributed import clusters, driver
from rossi.distributed.progress import Display
from rossi.errors import printable
from rossi.program import environment, program
from rossi.sampling.pipeline import Kept, Log
from rossi.sampling.samples import Part, Sample, Simulated

Result = TypeVar("Result")

RETRIES = 2
# Results are merged in order. With this many parts under way, a slow one keeps no worker idle.
PARTS_AHEAD, PARTS_AHEAD_A_WORKER = 100, 4

SERVE = """import sys
sys.path[:] = [sys.argv[1], *filter(None, sys.path)]
import pickle
from rossi.running import ProgramError
try:
    pickle.dump(pickle.load(sys.stdin.buffer)(), sys.stdout.buffer)
except (ProgramError, OSError, ValueError) as error:
    sys.exit(str(error))
"""


def portable_run() -> Callable[[bytes], bytes]:
    """Runs a pickled task in our own Python. Being local, it is sent by value, and so Dask's
    workers need neither `rossi` nor its extras."""
    command = [sys.executable, "-B", "-c", SERVE, str(Path(running.__file__).parents[1])]
    ours = {name: value for name, value in environment().items() if name.startswith("ROSSI_")}
    ours |= {"ROSSI_PROGRAM": program(), "OPENBLAS_NUM_THREADS": "1"}
    folder = os.getcwd()

    def run(task: bytes) -> bytes:
        done = subprocess.run(
            command, input=task, capture_output=True, cwd=folder, env={**os.environ, **ours}
        )
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            raise OSError(said or f"a worker's Python ended with status {done.returncode}")
        return done.stdout

    return run


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


@dataclass
class Workers:
    number: int
    submit: Callable[[Callable[[], Any]], futures.Future[Any]]
    tend: Callable[[], None] = lambda: None  # is called now and then
    unpack: Callable[[Any], Any] = lambda result: result

    def results(self, tasks: Iterator[Callable[[], Result]]) -> Iterator[Result | None]:
        """In the order of the tasks, with None whenever there is nothing new for a while."""
        ahead = max(PARTS_AHEAD, PARTS_AHEAD_A_WORKER * self.number)
        under_way = deque(map(self.submit, itertools.islice(tasks, ahead)))
        try:
            while under_way:
                if not futures.wait([under_way[0]], driver.POLL_SECONDS).done:
                    self.tend()
                    yield None
                elif under_way[0].cancelled():
                    raise running.ProgramError("the connection to Dask's scheduler is lost")
                else:
                    yield self.unpack(under_way.popleft().result())
                    under_way.extend(map(self.submit, itertools.islice(tasks, 1)))
        finally:
            for future in under_way:
                future.cancel()

    def count(self, sample: Sample, run: Callable[[Part], tuple[Kept, Log]]) -> tuple[Kept, Log]:
        """Merges what `run` makes of each part. What the programs say becomes warnings."""
        counts: Kept | None = None
        log = Log()
        n_parts, parts = sample.parts(self.number)
        display, start, finished = Display(wanted=sys.stderr.isatty()), time.monotonic(), 0
        total = f" of {sample.events}" if isinstance(sample, Simulated) else ""
        left = ""
        try:
            for result in self.results(functools.partial(run, part) for part in parts):
                seconds = time.monotonic() - start
                if result:
                    if counts is None:
                        counts = result[0]
                    else:
                        counts.merge(result[0])
                    log.merge(result[1])
                    finished += 1
                    if finished % self.number == 0:  # the workers finish at about the same time
                        left = f", {duration(seconds * (n_parts / finished - 1))} left"
                text = f"{log.events}{total} events, {duration(seconds)}{left}: {sample.name}"
                display.draw(finished / n_parts, printable(text), seconds)
        finally:
            display.clear()
        log.pass_on()
        if counts is None or not log.events:
            raise ValueError(f"there is no event in {sample.name}")
        if log.without_conditions == log.events:
            raise ValueError(f"--conditions has no folder for any run of {sample.name}")
        return counts, log


@contextlib.contextmanager
def on_this_machine(number: int) -> Iterator[Workers]:
    """Threads will do, since the programs that they start have nearly all the work."""
    with futures.ThreadPoolExecutor(number) as pool:
        yield Workers(number, pool.submit)


@contextlib.contextmanager
def on_dask(
    cluster: str, number: int, streams: int, options: Mapping[str, Any], timeout: float
) -> Iterator[Workers]:
    with contextlib.ExitStack() as stack:
        folder = Path.cwd()
        if cluster in clusters.SUBMIT_COMMANDS:  # whose jobs must see their keys
            folder /= stack.enter_context(tempfile.TemporaryDirectory(".job", "rossi-", folder))
        connected = clusters.connected(cluster, number, streams, folder, options)
        client, tend_jobs = stack.enter_context(connected)
        executor, run = client.get_executor(retries=RETRIES, pure=False), portable_run()
        staffed = time.monotonic()

        def tend() -> None:
            nonlocal staffed
            if tend_jobs:
                tend_jobs()
            if client.nthreads():
                staffed = time.monotonic()
            elif time.monotonic() > staffed + timeout:
                raise running.ProgramError(f"there has been no worker for {timeout:g} s")

        number = max(number, sum(client.nthreads().values()))
        yield Workers(
            number, lambda task: executor.submit(run, pickle.dumps(task)), tend, pickle.loads
        )
