"""Runs one part: `rossi simulate | rossi replay | rossi inspect`, into counts."""

from __future__ import annotations

import contextlib
import copy
import json
import os
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

from rossi import running
from rossi.declarations import description
from rossi.distributed import driver
from rossi.menu import ROUTING_BIT, flow
from rossi.running import Json
from rossi.sampling.samples import Part

BATCH_EVENTS = 64  # that the trigger holds a few of; they are 10 MB


class Counts(Protocol):
    """What is kept of a part's events. It comes back from Dask's workers by pickle."""

    def merge(self: Kept, later: Kept) -> None: ...


class Tally(Counts, Protocol):
    needs_rejected: bool  # otherwise only accepted and flagged events leave the trigger

    def add(self, event: Json) -> None:
        """As `rossi inspect --truth --json` lists it. Lines go by their decision IDs."""


Kept = TypeVar("Kept", bound=Counts)
Tallied = TypeVar("Tallied", bound=Tally)


@dataclass
class Log:
    """What the programs said of some events, the rejected ones too."""

    events: int = 0
    faults: int = 0
    without_conditions: int = 0
    rows: Counter[str] = field(default_factory=Counter)  # by table
    detectors: set[tuple[str, str]] = field(default_factory=set)  # geometry's hash, and polarity
    pileups: set[float] = field(default_factory=set)  # that the simulator was given
    messages: dict[str, None] = field(default_factory=dict)
    alarms: dict[tuple[str, str], Json] = field(default_factory=dict)

    @classmethod
    def of(cls, summary: Json, record: Json, said: Sequence[str]) -> Log:
        return cls(
            summary["events_in"],
            summary["damage"],
            summary["flags"]["no_conditions"],
            Counter(summary["counts"]),
            {(run["geometry"], run["polarity"]) for run in record["runs"] if run["geometry"]},
            messages=dict.fromkeys(said),
            alarms={(alarm["kind"], alarm["subject"]): alarm for alarm in summary["alarms"]},
        )

    def merge(self, later: Log) -> None:
        self.events += later.events
        self.faults += later.faults
        self.without_conditions += later.without_conditions
        self.rows.update(later.rows)
        self.detectors |= later.detectors
        self.pileups |= later.pileups
        if len(self.messages) < driver.MAX_NAMED_FAULTS:
            self.messages |= later.messages
        for key, alarm in later.alarms.items():
            self.alarms.setdefault(key, alarm)

    def pass_on(self) -> None:
        """As warnings."""
        driver.pass_on_messages([{"messages": self.messages}], self.faults, [*self.alarms.values()])


def without_default_files(node: Json) -> Json:
    """Named, a shipped file of constants would be looked for in the working folder first."""
    declared = [each for each in description()["algorithms"] if each["name"] == node["type"]]
    defaults = {p["name"]: p.get("default") for each in declared for p in each["properties"]}
    properties = {
        name: value
        for name, value in node["properties"].items()
        if not (isinstance(value, dict) and value.get("file", "") == defaults.get(name))
    }
    return {**node, "properties": properties}


@dataclass(frozen=True)
class Trigger:
    """It holds the configuration itself, so a sequence may be edited while a long study runs."""

    yaml: str
    options: Sequence[str]  # of replay
    unused_bit: int

    @classmethod
    def of(cls, configuration: Json, options: Sequence[str]) -> Trigger:
        kept = {
            key: own for key, own in configuration.items() if key not in ("config_id", "others")
        }
        kept["algorithms"] = list(map(without_default_files, configuration["algorithms"]))
        used = {int(bit) for line in kept["lines"] for bit in line.get("routing_bits", [])}
        unused = set(range(int(ROUTING_BIT["max"]) + 1)) - used  # type: ignore[call-overload]
        return cls(flow(kept) + "\n", options, max(unused, default=0))


class Pipe:
    """Each end is closed here as soon as a program has it, so that the other sees it go."""

    def __init__(self, stack: contextlib.ExitStack) -> None:
        source, sink = os.pipe()
        self.source = stack.enter_context(open(source, "rb", buffering=0))  # noqa: SIM115
        self.sink = stack.enter_context(open(sink, "wb", buffering=0))  # noqa: SIM115


@contextlib.contextmanager
def triggered(
    trigger: Trigger, part: Part, options: Sequence[str], log: Log
) -> Iterator[Iterator[Json]]:
    """Gives the events that the trigger writes. `log` has the rest when the block has ended."""
    said: list[str] = []
    unreadable: list[str] = []  # faults in the truth, which the trigger does not read
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "sequence.yaml").write_text(trigger.yaml, encoding="utf-8")
        shared = [] if part.is_alone else ["--backend=cpu", "--streams=1"]
        replay = [*part.replay, *shared, f"--batch={BATCH_EVENTS}", *trigger.options, *options]
        # A pipe has no run record. A route that no event takes has, and it names the detector.
        replay += [f"--sequence={name}/sequence.yaml", f"--route={trigger.unused_bit}={name}/run"]
        with contextlib.ExitStack() as stack:

            def start(command: str, *words: str, writes: Pipe, **how: Any) -> None:
                sink = writes.sink.fileno()
                arguments = (command, *words, f"--output=/dev/fd/{sink}", "--json")
                how.update(pass_fds=[sink], stdout=stack.enter_context(open(folder / command, "w")))
                stack.enter_context(running.started(*arguments, said=said, **how))
                writes.sink.close()

            raw, decided = Pipe(stack), Pipe(stack)
            if part.simulate:
                start("simulate", "--streams=1", *part.simulate, writes=raw)
                start("replay", "-", *replay, writes=decided, stdin=raw.source)
                raw.source.close()
            else:
                start("replay", *replay, writes=decided)
            listing = ("inspect", "-", "--truth", "--json")
            inspect = running.started(*listing, said=unreadable, stdin=decided.source)
            lines = stack.enter_context(inspect)
            decided.source.close()
            yield running.events_in(lines)

        def told(file: str) -> Json:
            return dict(json.loads((folder / file).read_bytes()))

        log.merge(Log.of(told("replay"), told("run.json"), said))
        log.merge(Log(faults=len(unreadable), messages=dict.fromkeys(unreadable)))
        if part.simulate:
            log.pileups.add(told("simulate")["pileup"])


def tally_part(trigger: Trigger, empty: Tallied, part: Part) -> tuple[Tallied, Log]:
    tally, log = copy.deepcopy(empty), Log()
    with triggered(trigger, part, ["--keep-all"] * tally.needs_rejected, log) as events:
        for event in events:
            tally.add(event)
    return tally, log
