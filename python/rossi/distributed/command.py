"""The command line of `rossi distribute`."""

from __future__ import annotations

import argparse
import json
import signal
from collections.abc import Sequence
from typing import Any

from rossi.distributed import options as kinds
from rossi.distributed.driver import BATCH_WORKERS, replay
from rossi.options import Parser, words
from rossi.running import Json

EXAMPLES = (
    "rossi distribute files.txt --output accepted.mdf --histograms histograms",
    "rossi distribute files.txt --output accepted.mdf --cluster slurm --workers 50 \\",
    "  --cluster-option queue=short",
)


def cluster_option(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not '{text}'")
    try:
        return name.replace("-", "_"), json.loads(value)
    except ValueError:
        return name.replace("-", "_"), value


def new_parser() -> Parser:
    parser = Parser(
        "distribute",
        "Replays files in shards on Dask, and merges the results. Run it again to go\n"
        "on with a job that was interrupted.",
        EXAMPLES,
    )
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="MDF or MEP files, or lists of them")
    about = "what to start, or a Dask scheduler's address (default: local)"
    add("--cluster", default="local", metavar="local|htcondor|slurm|ADDRESS", help=about)
    about = f"how many to start (default: to fill the cores, or {BATCH_WORKERS} batch jobs)"
    add("--workers", type=int, metavar="N", help=about)
    add(
        "--cluster-option",
        type=cluster_option,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="for Dask's class of that cluster, as text or JSON; may be repeated",
    )
    add("--shards", type=int, metavar="N", help="(default: four a worker, each of 32 MB to 2 GB)")
    add("--folder", metavar="DIR", help="where shards wait to be merged (default: OUTPUT.job)")
    add("--retries", type=int, default=2, metavar="N", help="of a shard that fails (default: 2)")
    about = "give up after this long without a worker (default: 3600)"
    add("--timeout", type=float, default=3600, metavar="SECONDS", help=about)
    add("--restart", action="store_true", help="drop the shards of an interrupted job")
    kinds.add_to(parser)
    return parser


def print_tables(summary: Json) -> None:
    events = {name: summary[f"events_{name}"] for name in ("in", "accepted", "rejected", "flagged")}
    for title, counts in (("Lines", summary["lines"]), ("Events", events)):
        print(title)
        for name, count in counts.items():
            print(f"  {name:<44} {count:10} {count / max(events['in'], 1):10.3%}")
        print()
    print(
        f"{summary['events_per_second']:.0f} events a second on {summary['backend']}, in "
        f"{summary['shards']} shards; configuration 0x{summary['config_id']:08x}"
    )


def run(arguments: Sequence[str]) -> None:
    options = new_parser().read(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so batch jobs are cancelled
    own = ("cluster", "workers", "shards", "folder", "retries", "timeout", "restart")
    summary = replay(
        options.files,
        *words(options, kinds.taken()),
        cluster_options=dict(options.cluster_option),
        **{name: vars(options)[name] for name in own},
    )
    if options.json:
        print(json.dumps(summary, indent=2))
    else:
        print_tables(summary)
