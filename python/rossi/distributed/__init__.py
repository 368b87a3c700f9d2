"""Replays a set of files in shards on Dask, with the results of one `rossi replay`.

    from rossi import distributed

    if __name__ == "__main__":
        summary = distributed.replay("files.txt", "--output", "accepted.mdf", cluster="slurm")

The workers must see the program, the input and the working folder under the same paths.
"""

from rossi.distributed.driver import replay
from rossi.distributed.job import JobError
from rossi.distributed.progress import Progress

__all__ = ["JobError", "Progress", "replay"]
