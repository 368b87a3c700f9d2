"""A configuration that tries many values of some thresholds at once.

Whatever a threshold can influence is copied for each of its values, and for each combination where
several meet. The rest, such as the reconstruction, runs once. So one pass over the events gives the
decisions that `--set` would give for any choice of values.
"""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rossi.errors import did_you_mean
from rossi.running import Json

MAX_COPIES = 4096  # of algorithms, and of lines: the loader's limits
DEFAULT_STEPS = 21
SCALES = ("prescale", "postscale")
TABLES = ("decision", "candidates")  # that a line reads

Choice = tuple[int, ...]  # for each knob, the number of its value


@dataclass(frozen=True)
class Knob:
    owner: str  # an algorithm, or the line of a scale
    key: str
    values: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Knob:
        """From NAME.THRESHOLD=LOW:HIGH[:STEPS]."""
        match = re.fullmatch(r"(.+)\.(\w+)=([^:]+):([^:]+)(?::(\d+))?", text)
        try:
            low, high = (float(match[3]), float(match[4])) if match else (0, 0)
        except ValueError:
            low = high = 0
        steps = int(match[5]) if match and match[5] else DEFAULT_STEPS
        if not match or not -math.inf < low < high < math.inf or not 2 <= steps <= MAX_COPIES:
            raise ValueError(
                "--threshold needs NAME.THRESHOLD=LOW:HIGH[:STEPS], with LOW below HIGH and "
                f"2 to {MAX_COPIES} steps, not '{text}'"
            )
        values = (low + (high - low) * step / (steps - 1) for step in range(steps))
        return cls(match[1], match[2], tuple(f"{value:.7g}" for value in values))

    @property
    def name(self) -> str:
        return f"{self.owner}.{self.key}"


def maker(table: str) -> str:
    return table.split(".")[0]


def tables_read(node: Json) -> list[str]:
    return [*node.get("inputs", {}).values(), *filter(None, [node.get("events")])]


class Variants:
    """`columns(choice)` says which lines of `whole()` stand for the wanted ones under a choice."""

    def __init__(self, configuration: Json, knobs: Sequence[Knob], lines: Sequence[str]) -> None:
        self.configuration, self.knobs = configuration, knobs
        self.nodes = {node["name"]: node for node in configuration["algorithms"]}
        self.influences = functools.cache(self._influences)
        known = {line["name"]: line for line in configuration["lines"]}
        for name in lines:
            if name not in known:
                raise ValueError(f"there is no line '{name}'{did_you_mean(name, known)}")
        self.lines = [known[name] for name in dict.fromkeys(lines or known)]
        self._check_knobs()
        self.copies: dict[str, Json] = {}
        self.numbers: dict[tuple[str, Choice], int] = {}
        self.copied_lines = [copy for line in self.lines for copy in self._copies_of(line)]

    def _check_knobs(self) -> None:
        names = [
            f"{n['name']}.{key}" for n in self.nodes.values() for key in n.get("properties", {})
        ]
        names += [f"{line['name']}.{key}" for line in self.configuration["lines"] for key in SCALES]
        used = {number for line in self.lines for number in self._line_influences(line)}
        for number, knob in enumerate(self.knobs):
            if knob.name not in names:
                hint = did_you_mean(knob.name, names)
                raise ValueError(f"there is no threshold '{knob.name}'{hint}")
            if number not in used:
                raise ValueError(f"{knob.name} has no bearing on the lines that are tuned")
            if knob.name in (earlier.name for earlier in self.knobs[:number]):
                raise ValueError(f"{knob.name} is given twice")

    def _own(self, owner: str, *, scales: bool) -> set[int]:
        knobs = enumerate(self.knobs)
        return {n for n, knob in knobs if knob.owner == owner and (knob.key in SCALES) == scales}

    def _influences(self, name: str) -> set[int]:
        upstream = (self.influences(maker(table)) for table in tables_read(self.nodes[name]))
        return self._own(name, scales=False).union(*upstream)

    def _line_influences(self, line: Json) -> set[int]:
        upstream = self.influences(maker(line["decision"])) if "decision" in line else set()
        return self._own(line["name"], scales=True) | upstream

    def _settings(self, numbers: set[int], choice: Choice) -> dict[str, str]:
        return {self.knobs[n].key: self.knobs[n].values[choice[n]] for n in numbers}

    def _copy(self, table: str, choice: Choice) -> str:
        """The name of this table under a choice. What makes it is copied if it is new."""
        name, output = table.split(".")
        node = self.nodes[name]
        steps = "".join(f"_{choice[number]}" for number in sorted(self.influences(name)))
        copy = f"{name}__at{steps}" if steps else name
        if copy not in self.copies:
            inputs = {key: self._copy(t, choice) for key, t in node.get("inputs", {}).items()}
            own = self._settings(self._own(name, scales=False), choice)
            properties = {**node.get("properties", {}), **own}
            gate = {"events": self._copy(node["events"], choice)} if "events" in node else {}
            changed = {"name": copy, "inputs": inputs, "properties": properties, **gate}
            self.copies[copy] = {**node, **changed}
        return f"{copy}.{output}"

    def _copies_of(self, line: Json) -> Iterator[Json]:
        influences = self._line_influences(line)
        sizes = [len(knob.values) if n in influences else 1 for n, knob in enumerate(self.knobs)]
        for choice in itertools.product(*map(range, sizes)):
            number = self.numbers[line["name"], choice] = len(self.numbers)
            copy = line | self._settings(self._own(line["name"], scales=True), choice)
            copy |= {key: self._copy(line[key], choice) for key in TABLES if key in line}
            if max(len(self.numbers), len(self.copies)) > MAX_COPIES:
                raise ValueError(
                    f"the thresholds of {line['name']} have too many combinations: give fewer "
                    "steps, as in LOW:HIGH:8, or tune them in turn"
                )
            yield {**copy, "name": f"line_{number}"}

    def columns(self, choice: Choice) -> list[int]:
        found = []
        for line in self.lines:
            influences = self._line_influences(line)
            own = tuple(step if n in influences else 0 for n, step in enumerate(choice))
            found.append(self.numbers[line["name"], own])
        return found

    def columns_moved_by(self, knob: int) -> list[int]:
        names = {line["name"] for line in self.lines if knob in self._line_influences(line)}
        return [number for (name, _), number in self.numbers.items() if name in names]

    def whole(self) -> Json:
        """The configuration of all the copies."""
        # Selections that follow each other share a launch, so copies keep their original's place.
        places = {name: place for place, name in enumerate(self.nodes)}
        nodes = sorted(self.copies.values(), key=lambda n: places[n["name"].split("__at_")[0]])
        return {**self.configuration, "algorithms": nodes, "lines": self.copied_lines}
