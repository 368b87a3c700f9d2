"""Recognises events that a trigger has already chosen. They give no rate and no efficiency."""

import contextlib
import os
import warnings
from collections.abc import Iterable

from rossi import paths, running
from rossi.analysis.variants import maker, tables_read
from rossi.running import Files, Json

BLIND_ALGORITHMS = {"all_events", "odin_fields", "select", "events_and", "events_or", "events_not"}

PRESELECTED = (
    "it holds only events that a trigger accepted. Give that trigger's input, or add --unbiased "
    "if it chose them at random"
)


def configurations_beside(files: Iterable[str]) -> list[Json]:
    """A merged file may have several."""
    found = [running.configuration(path) for path in files if os.path.exists(f"{path}.yaml")]
    return [each for first in found for each in (first, *first.get("others", []))]


def blind_lines(configuration: Json) -> set[int]:
    """The decision IDs of the lines that look at nothing but ODIN, as a passthrough line does."""
    blind: set[str] = set()
    for node in configuration["algorithms"]:  # each comes after those that it reads
        if node["type"] in BLIND_ALGORITHMS and blind >= set(map(maker, tables_read(node))):
            blind.add(node["name"])
    lines = enumerate(configuration["lines"], 1)
    return {number for number, line in lines if maker(line.get("decision", "")) in blind}


def error_lines(configuration: Json) -> set[int]:
    return {number for number, line in enumerate(configuration["lines"], 1) if "flags" in line}


def are_preselected(events: Iterable[Json], configurations: Iterable[Json]) -> bool:
    """Whether lines accepted them all, and some were taken only for what the detectors saw."""
    harmless = {int(c["config_id"], 0): blind_lines(c) | error_lines(c) for c in configurations}
    chosen = False
    for event in events:
        lines = {line["id"] for line in event["lines"]}
        if not lines:
            return False
        chosen |= lines.isdisjoint(harmless.get(event["config_id"], ()))
    return chosen


def is_preselected(path: str) -> bool:
    """The file is read up to its first event that no line accepted. A pipe cannot be read twice."""
    configurations = []
    with warnings.catch_warnings():  # faults are told by the run that follows
        warnings.simplefilter("ignore")
        with contextlib.suppress(running.ProgramError):
            configurations = configurations_beside([path])
        with contextlib.suppress(running.ProgramError):
            events = running.listed_events(path, truth=False)
            return os.path.isfile(path) and are_preselected(events, configurations)
    return False


def preselected_files(files: Files) -> list[str]:
    return list(
        filter(is_preselected, map(paths.without_scheme, paths.expanded(running.listed(files))))
    )
