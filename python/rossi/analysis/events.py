"""Decisions and candidates as Awkward Arrays, whose type does not depend on what they hold."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import awkward as ak
import numpy as np

from rossi import running
from rossi.analysis import preselection
from rossi.paths import expanded
from rossi.running import File, Files, Json

MAX_DEPTH = 8  # of a decay tree, so that a damaged report cannot lead in circles


def floats(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, np.float32)


# A dictionary is a record, and a list of one type is a list of any length.
TRACK = {
    **floats("x", "y", "z", "tx", "ty", "q_over_p", "chi2_per_ndf", "ndf"),
    "lhcbids": [np.uint32],
}
CLUSTER = floats("energy", "x", "y", "z")
CANDIDATE = {
    "line": str,
    "kind": str,
    **floats("x", "y", "z", "chi2"),
    "tracks": [TRACK],
    "clusters": [CLUSTER],
}
PARTICLE = {
    **dict.fromkeys(("key", "mother_key", "chain_key", "pdg", "ancestor_pdg"), np.int32),
    **floats("charge", "p", "pt", "eta", "phi", "ancestor_pt", "ancestor_decay_time"),
    "is_long": np.bool_,
    "lhcbids": [np.uint32],
    "secondary_lhcbids": [np.uint32],
    "showers": [floats("x", "y", "energy")],
}
CHAIN_PARTICLE = {
    **dict.fromkeys(("key", "mother_key", "pdg"), np.int32),
    **dict.fromkeys(("name", "antiname"), str),
    **floats("p", "pt", "eta", "phi", "decay_time"),
    **dict.fromkeys(("reconstructible", "long", "acceptance"), np.bool_),
}
TRUTH = {"signal": [PARTICLE], "decay": [CHAIN_PARTICLE]}
EVENT = {
    "run": np.uint32,
    "event": np.int64,
    "config_id": np.uint32,
    "tck": np.uint32,
    "bytes": np.uint32,
    "routing_bits": [np.uint8],
    "lines": [str],
    "incomplete_lines": [str],
    "candidates": [CANDIDATE],
}


def typed(values: Sequence[Any], kind: Any) -> ak.Array:
    """A member that a record lacks is NaN."""
    if isinstance(kind, dict):
        columns = {name: typed([row.get(name) for row in values], kind[name]) for name in kind}
        return ak.zip(columns, depth_limit=1)
    if isinstance(kind, list):
        counts = np.array([len(items) for items in values], np.int64)
        return ak.unflatten(typed([item for items in values for item in items], kind[0]), counts)
    if kind is str:
        return ak.Array([*values, ""])[:-1]
    return ak.Array(np.array(values, kind))


def final_state(objects: Sequence[Json], place: int, depth: int = 0) -> Iterator[Json]:
    if objects[place]["kind"] in ("track", "cluster"):
        yield objects[place]
    elif depth < MAX_DEPTH:
        for daughter in objects[place]["daughters"]:
            yield from final_state(objects, daughter, depth + 1)


def candidate(objects: Sequence[Json], place: int, line: str) -> Json:
    leaves = list(final_state(objects, place))
    return {
        **objects[place],
        "line": line,
        "tracks": [leaf for leaf in leaves if leaf["kind"] == "track"],
        "clusters": [leaf for leaf in leaves if leaf["kind"] == "cluster"],
    }


def arranged(event: Json, names: Mapping[str, str]) -> Json:
    lines = {names.get(line["name"], line["name"]): line for line in event["lines"]}
    objects = event.pop("objects")
    return {
        **event,
        "lines": list(lines),
        "incomplete_lines": [name for name, line in lines.items() if not line["complete"]],
        "candidates": [
            candidate(objects, place, name)
            for name, line in lines.items()
            for place in line["candidates"]
        ],
    }


def with_fields(records: ak.Array, **fields: ak.Array) -> ak.Array:
    for name, values in fields.items():
        records = ak.with_field(records, values, name)
    return records


def with_momenta(candidates: ak.Array) -> ak.Array:
    """Clusters are taken as photons from the origin. A track without q/p has no momentum."""
    tracks, clusters = candidates.tracks, candidates.clusters
    p = 1 / ak.where(tracks.q_over_p == 0, np.float32("nan"), abs(tracks.q_over_p))
    pz = p / np.sqrt(1 + tracks.tx**2 + tracks.ty**2)
    tracks = with_fields(
        tracks, charge=np.sign(tracks.q_over_p), p=p, px=tracks.tx * pz, py=tracks.ty * pz, pz=pz
    )
    scale = clusters.energy / np.sqrt(clusters.x**2 + clusters.y**2 + clusters.z**2)
    clusters = with_fields(
        clusters, px=scale * clusters.x, py=scale * clusters.y, pz=scale * clusters.z
    )
    return with_fields(
        candidates,
        tracks=with_fields(tracks, pt=np.hypot(tracks.px, tracks.py)),
        clusters=with_fields(clusters, pt=np.hypot(clusters.px, clusters.py)),
    )


def decisions(events: Sequence[Json], lines: Iterable[str]) -> ak.Array:
    names = dict.fromkeys([*lines, *(name for event in events for name in event["lines"])])
    accepted = {name: np.zeros(len(events), np.bool_) for name in names}
    for number, event in enumerate(events):
        for name in event["lines"]:
            accepted[name][number] = True
    columns = [ak.contents.NumpyArray(column) for column in accepted.values()]
    return ak.Array(ak.contents.RecordArray(columns, list(accepted), len(events)))


def as_array(
    events: Sequence[Json], lines: Iterable[str], *, truth: bool, preselected: bool
) -> ak.Array:
    array = typed(events, {**EVENT, **TRUTH} if truth else EVENT)
    counters = [event["luminosity"] or {} for event in events]
    names = dict.fromkeys(name for each in counters for name in each)
    if names:
        array = with_fields(array, luminosity=typed(counters, dict.fromkeys(names, np.float64)))
    return with_fields(
        array,
        candidates=with_momenta(array.candidates),
        decisions=decisions(events, lines),
        preselected=ak.Array(np.full(len(events), preselected)),
    )


def line_names(configuration: Json) -> list[str]:
    return [line["name"] for line in configuration["lines"]]


def tck_of(configuration: Json) -> int:
    return int(configuration.get("tck") or configuration["config_id"], 0)


def read(files: Files, *, truth: bool = False, unbiased: bool = False) -> ak.Array:
    """A record for each event of the trigger's output. `truth` adds the signal's true particles.

    `unbiased` says that the trigger which wrote the files chose at random, so they give rates.
    """
    paths = running.listed(files)
    listed = list(running.listed_events(paths, truth=truth))
    events = [arranged(event, {}) for event in listed]
    tcks = {event["tck"] for event in events}
    beside = preselection.configurations_beside(expanded(paths))
    used = [each for each in beside if not events or tck_of(each) in tcks]
    lines = [name for each in used for name in line_names(each)]
    preselected = not unbiased and preselection.are_preselected(listed, used)
    return as_array(events, lines, truth=truth, preselected=preselected)


def trigger(
    files: Files,
    sequence: File = "hlt1_pp",
    *options: str,
    truth: bool = True,
    unbiased: bool = False,
) -> ak.Array:
    """Triggers the files, and gives every event as `read` would. `options` are those of replay."""
    shaping = [word for word in options if word.startswith(("--set=", "--plugin=", "--constants="))]
    pairs = zip(options, options[1:])
    shaping += [
        word for pair in pairs if pair[0] in ("--set", "--plugin", "--constants") for word in pair
    ]
    configuration = running.configuration(sequence, shaping)
    lines = line_names(configuration)
    names = {str(number): name for number, name in enumerate(lines, 1)}
    arguments = ["--sequence", os.fspath(sequence), *options]
    # A pipe has no side files, so nothing else would say what these keys stand for.
    arguments += ["--set=luminosity_key=default", "--set=long_luminosity_key=default"]
    paths = running.listed(files)
    preselected = not unbiased and bool(preselection.preselected_files(paths))
    events = [arranged(e, names) for e in running.triggered_events(paths, arguments, truth=truth)]
    for event in events:
        event["config_id"] = int(configuration["config_id"], 0)
    return as_array(events, lines, truth=truth, preselected=preselected)
