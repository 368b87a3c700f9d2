"""The options of `rossi replay`, by what they mean for a job of many shards."""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Sequence
from typing import NoReturn

# The configuration's identifier stands for these.
CONFIGURATION = {"sequence": "NAME|FILE", "set": "ALGORITHM.PROPERTY=VALUE"}
# The files that these name are watched.
RESOURCES = {"geometry": "DIR", "conditions": "DIR", "plugin": "FILE"}
# These change what a shard writes.
CONTENTS = {
    "polarity": "down|up",
    "run3-cabling": None,
    "keep-all": None,
    "join-trains": None,
    "compress": "CODEC",
    "checksum": None,
    "no-checksum": None,
    "tuple": "LINE",
    "dump-table": "ALGORITHM.OUTPUT",
}
# These never do, and may differ when a job is resumed. The second kind needs a worker's device.
PACE = {"batch": "N", "streams": "N"}
DEVICE = {"backend": "NAME", "device": "LIST", "memory": "MB", "specialise": None, "tuned": None}
# These say where the merged results go.
DESTINATIONS = {
    "output": "FILE",
    "route": "BITS=FILE",
    "histograms": "DIR",
    "tuple-folder": "DIR",
    "dump": "DIR",
    "force": None,
}
ALL = {**DESTINATIONS, **CONFIGURATION, **RESOURCES, **CONTENTS, **PACE, **DEVICE}
REPEATED = {"set", "plugin", "tuple", "dump-table", "route"}

NO_ENDPOINT = "the output is a file, not an endpoint"
REFUSED = {
    "validate": "its widths and medians cannot be merged. Use it with `rossi replay`",
    "events": "no shard knows how many events come before it",
    "shard": "all shards are run. Their number is --shards",
    "key": NO_ENDPOINT,
    "allow": NO_ENDPOINT,
    "insecure": NO_ENDPOINT,
}


class Refusal(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        parser.error(f"--{self.dest} is not for a distributed replay: {REFUSED[self.dest]}")


class RaisingParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def add_to(parser: argparse.ArgumentParser) -> None:
    for name, value in ALL.items():
        about = "as for replay" + {"streams": ", for each worker (default: 1)"}.get(name, "")
        if value is None:
            parser.add_argument(f"--{name}", action="store_true", help=about)
        elif name in REPEATED:
            parser.add_argument(f"--{name}", action="append", default=[], metavar=value, help=about)
        else:
            parser.add_argument(f"--{name}", metavar=value, help=about)
    for name in REFUSED:
        parser.add_argument(f"--{name}", action=Refusal, nargs="?", help=argparse.SUPPRESS)
    parser.set_defaults(streams="1")


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = RaisingParser(add_help=False, allow_abbrev=False)
    add_to(parser)
    return parser.parse_args(arguments)


def words(options: argparse.Namespace, *kinds: Iterable[str]) -> list[str]:
    """Those of these kinds that were given, as `rossi replay` takes them."""
    given = []
    for name in (name for kind in kinds for name in kind):
        value = vars(options)[name.replace("-", "_")]
        if isinstance(value, bool):
            given += [f"--{name}"] * value
        elif value is not None:
            given += [f"--{name}={item}" for item in (value if name in REPEATED else [value])]
    return given
