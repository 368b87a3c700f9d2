"""Runs the trigger on rows that a test has made, through the plug-in in given/."""

from dataclasses import dataclass, field
from functools import partial

import mdf
from conftest import ROOT, build_plugin

FILE_NUMBERS = 100000  # as in given/given.c

# Each output takes the place of the building block that has its name.
PREAMBLE = """
from rossi import algorithms, reconstruction
given = algorithms.given(file="rows.txt")
for name, table in vars(given).items():
    setattr(reconstruction, name, lambda *_, table=table, **__: table)
pairs = algorithms.pair_vertices(tracks=given.downstream_fitted_tracks, pvs=given.primary_vertices)
scores = algorithms.given_scores(pairs=pairs.vertices, given=given.decay_scores).scores
decays = algorithms.DownstreamDecaysOutputs(vertices=pairs.vertices, scores=scores)
reconstruction.downstream_decays = lambda: decays
"""


@dataclass
class Event:
    """A row is a dictionary, in which a column that is left out is 0."""

    tables: dict = field(default_factory=dict)
    odin: dict = field(default_factory=dict)
    banks: list = field(default_factory=list)


class Given:
    def __init__(self, rossi, tmp_path_factory, once):
        self.rossi, self.folders = rossi, tmp_path_factory
        self.plugin = once("given", partial(build_plugin, ROOT / "test/cli/given")) / "given.so"
        described = rossi.json("algorithms", "given", "--plugin", self.plugin)
        self.columns = {
            output["name"]: described["tables"][output["type"]]["columns"]
            for output in described["algorithms"][0]["outputs"]
        }

    def numbers(self, events):
        starts, cells = [], []
        for event in events:
            assert set(event.tables) <= set(self.columns)
            starts.append(len(events) + len(cells))
            for name, columns in self.columns.items():
                cells.append(len(event.tables.get(name, [])))
                for row in event.tables.get(name, []):
                    for column in columns:
                        value = row.get(column["name"], [0] * column["cells"])
                        cells += value if isinstance(value, list) else [value]
        assert len(starts + cells) <= FILE_NUMBERS
        return starts + cells + [0] * (FILE_NUMBERS - len(starts + cells))

    def write(self, events, sequence):
        """Returns the folder, and the arguments that trigger these events with that Python."""
        folder = self.folders.mktemp("rows")
        (folder / "rows.txt").write_text(" ".join(f"{x:.9g}" for x in self.numbers(events)))
        (folder / "my.py").write_text(PREAMBLE + sequence)
        fields = [{"run": 1, "crossing_type": 3, **event.odin} for event in events]
        records = [
            mdf.Event([mdf.odin_bank(event_number=number, **fields[number]), *event.banks])
            for number, event in enumerate(events)
        ]
        file = mdf.write(folder / "in.mdf", records)
        return folder, (file, "--plugin", self.plugin, "--sequence", folder / "my.py")

    def lines_everywhere(self, arguments):
        """The lines that accept some event on all back ends, which must write the same bytes.
        Only the first runs the Python: the others are given the configuration that it wrote."""
        output, simt = arguments[0].with_name("first.mdf"), {"ROSSI_SIMT": "fibres=64,warp=32"}
        summary = self.rossi.replay_made_up(*arguments, "--output", output)
        again = (*arguments[:-1], f"{output}.yaml", "--output", output.with_name("again.mdf"))
        devices = self.rossi.json("devices")["devices"]
        for backend in {device["backend"] for device in devices} - {"cuda", "hip"}:
            self.rossi("replay", *again, "--force", "--backend", backend, env=simt)
            assert again[-1].read_bytes() == output.read_bytes(), backend
        return {name for name, accepted in summary["lines"].items() if accepted}

    def decide(self, events, sequence, *options, status=0):
        """For each event, the names of the lines that accept it."""
        folder, arguments = self.write(events, sequence)
        output = folder / "out.mdf"
        summary = self.rossi.replay_made_up(*arguments, "--output", output, *options, status=status)
        names, decisions = list(summary["lines"]), [set() for _ in events]
        for event in mdf.read(output):
            number = event.of_type(mdf.ODIN)[0].words[8]  # also if the bank is there twice
            decisions[number] = {names[line] for line in event.accepted_lines}
        return decisions
