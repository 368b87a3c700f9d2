"""Stands in for sbatch, scancel, condor_submit and condor_rm, as the name that it is run by says.

A job is a session of processes on this host, with next to no environment. $BATCH is a folder that
gets each job's script as NUMBER.job, and NUMBER.cancelled. A file `refuse` in it has the reason for
refusing every job, and a file `full` keeps all jobs in the queue.
"""

import contextlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

FOLDER = Path(os.environ["BATCH"])


def condor_command(description):
    """By HTCondor's rules for quoted arguments."""
    keys = dict(re.findall(r"^(\S+) = (.*)$", description, re.MULTILINE))
    assert description.rstrip().endswith("Queue")
    words = re.findall(r"(?:'(?:[^']|'')*'|\S)+", keys["Arguments"][1:-1].replace('""', '"'))
    quoted = re.compile(r"'((?:[^']|'')*)'")
    return [keys["Executable"], *(quoted.sub(lambda m: m[1].replace("''", "'"), w) for w in words)]


def submit(script, is_condor):
    if (FOLDER / "refuse").exists():
        sys.exit((FOLDER / "refuse").read_text())
    for number in range(1, 1000):
        with contextlib.suppress(FileExistsError), (FOLDER / f"{number}.job").open("x") as copy:
            copy.write(script)
            break
    if not (FOLDER / "full").exists():
        with (FOLDER / f"{number}.log").open("w") as log:
            job = subprocess.Popen(
                condor_command(script) if is_condor else ["bash", FOLDER / f"{number}.job"],
                env={"PATH": os.defpath, "BATCH_JOB": str(number), "TMPDIR": str(FOLDER)},
                cwd=FOLDER,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        (FOLDER / f"{number}.pid").write_text(str(job.pid))
    print(
        f"1 job(s) submitted to cluster {number}." if is_condor else f"Submitted batch job {number}"
    )


def cancel(number):
    (FOLDER / f"{number}.cancelled").touch()
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        os.killpg(int((FOLDER / f"{number}.pid").read_text()), signal.SIGKILL)


name, argument = sys.argv[1], sys.argv[-1]
if name in ("sbatch", "condor_submit"):
    submit(Path(argument).read_text(), name == "condor_submit")
else:
    cancel(argument.partition(".")[0])
