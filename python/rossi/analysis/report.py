"""`rossi report`: what a sequence does to minimum-bias and signal events, as one page."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import awkward as ak
import numpy as np

from rossi import files, masses
from rossi.analysis import display, plots, studies
from rossi.analysis.page import Html, document, image, joined, table, tag
from rossi.analysis.preselection import PRESELECTED
from rossi.analysis.studies import Fraction, Mask, Rate, Values
from rossi.running import Json

MAX_OVERLAP_LINES = 14
MAX_CURVE_LINES = 3
MIN_PEAK_CANDIDATES = 5
MAX_DISPLAY_POSITION = 20  # all events before it have to be dumped too
BYTES_KHZ_TO_GB_PER_S = 1e-6
NO_FIGURE = "–"

PAIR_MASS = re.compile(r"pair_mass\([^,]+, ([\d.]+), [^,]+, ([\d.]+),")
SYMBOLS = {
    masses.ELECTRON: "e",
    masses.MUON: "μ",
    masses.PION: "π",
    masses.KAON: "K",
    masses.PROTON: "p",
}


@dataclass
class Sample:
    name: str
    files: Sequence[str]
    events: ak.Array


def sample_rates(events: ak.Array, input_khz: float) -> Iterator[tuple[str, Json]]:
    """For any line at all, whose name is empty, and then for each. None stands for no figure."""
    known = not studies.are_preselected(events)
    alone = ak.to_numpy(ak.num(events.lines)) == 1
    sizes = ak.to_numpy(events.bytes).astype(np.float64)
    for line in ["", *events.decisions.fields]:
        passed = studies.accepted(events, line) if line else studies.accepted(events)
        inclusive = Rate(Fraction.of(passed), input_khz)
        exclusive = Rate(Fraction.of(passed & alone), input_khz)
        rates = {
            "khz": inclusive.khz,
            "error_khz": inclusive.error_khz,
            "exclusive_khz": exclusive.khz,
            "exclusive_error_khz": exclusive.error_khz,
            "gb_per_s": float(np.mean(sizes * passed)) * input_khz * BYTES_KHZ_TO_GB_PER_S,
        }
        figures = rates if known else dict.fromkeys(rates)
        yield line, {"events": inclusive.fraction.passed, **figures}


def inherited_cuts(nodes: Mapping[str, Json], name: str) -> Iterator[str]:
    """A selection's own cuts, and those of the selections of the same rows that it starts from."""
    node = nodes[name]
    yield from node.get("cuts", [])
    for table_name in node.get("inputs", {}).values():
        source = nodes[table_name.split(".")[0]]
        if "cuts" in source and source["inputs"]["rows"] == node["inputs"].get("rows"):
            yield from inherited_cuts(nodes, source["name"])


def peak(decays: ak.Array, cuts: str) -> tuple[str, Values]:
    """The masses of two-body candidates, under each hypothesis that their cuts make."""
    if ak.any(ak.num(decays.clusters) == 2):
        return "m(γγ)", studies.mass(decays)
    decays = decays[ak.num(decays.tracks) == 2]
    hypotheses = dict.fromkeys((float(a), float(b)) for a, b in PAIR_MASS.findall(cuts))
    if not hypotheses and re.search(r"\bmass\b", cuts):
        hypotheses = {(masses.PION, masses.PION): None}
    names = ("".join(SYMBOLS.get(mass, "X") for mass in pair) for pair in hypotheses)
    values = np.concatenate([np.zeros(0), *(studies.mass(decays, *pair) for pair in hypotheses)])
    return " and ".join(f"m({name})" for name in names), values[np.isfinite(values)]


class Efficiencies:
    """Of one signal sample. An empty name stands for any line, and None for no figure."""

    def __init__(self, events: ak.Array) -> None:
        self.events, self.known = events, not studies.are_preselected(events)
        self.tos_lines = studies.tos_lines(events) if studies.has_signal(events) else None
        self.without_tos = studies.lines_without_tos(events)
        if self.without_tos and self.without_tos == set(ak.flatten(events.lines).tolist()):
            self.without_tos.add("")
        self.remark = ""
        if not self.known:
            self.remark = f"gives no efficiency: {PRESELECTED}"
        elif self.tos_lines is None:
            self.remark = f"gives no TOS, since {studies.NO_SIGNAL}"

    def accepted(self, line: str) -> Mask:
        return studies.accepted(self.events, *filter(None, [line]))

    def tos(self, line: str) -> Mask | None:
        if self.tos_lines is None or line in self.without_tos:
            return None
        return np.array([line in own if line else bool(own) for own in self.tos_lines])

    def by_line(self) -> dict[str, tuple[Fraction | None, Fraction | None]]:
        """Accepted and TOS: for any line, then for each that accepts some events, best first."""
        if not self.known:
            return {"": (None, None)}
        passed = {line: self.accepted(line) for line in ["", *self.events.decisions.fields]}
        lines = [line for line in passed if not line or passed[line].any()]
        tos = {line: self.tos(line) for line in sorted(lines, key=lambda n: -passed[n].sum())}
        return {
            line: (Fraction.of(passed[line]), None if own is None else Fraction.of(own))
            for line, own in tos.items()
        }

    def figure(self) -> str | None:
        """Against the signal's true pT and lifetime."""
        if self.remark:
            return None
        pt, lifetime = studies.true_pt(self.events), studies.true_lifetime(self.events)
        if not (np.isfinite(pt).any() and np.isfinite(lifetime).any()):
            return None
        curves = {"any line": self.accepted("")}
        for line in self.by_line():
            if len(curves) < 2 + MAX_CURVE_LINES and (tos := self.tos(line)) is not None:
                curves[f"{line or 'any line'}, TOS"] = tos
        return plots.efficiency_figure(curves, pt, lifetime)


class Report:
    def __init__(
        self, configuration: Json, background: Sample, signals: Sequence[Sample], input_khz: float
    ) -> None:
        self.configuration, self.input_khz = configuration, input_khz
        self.background, self.signals = background, signals
        self.rates = dict(sample_rates(background.events, input_khz))
        self.total = self.rates.pop("")
        counts = {line: row["events"] for line, row in self.rates.items() if row["events"]}
        self.accepting = sorted(counts, key=lambda line: -counts[line])
        self.efficiencies = {signal.name: Efficiencies(signal.events) for signal in signals}
        self.has_rates = not studies.are_preselected(background.events)

    def remarks(self) -> list[str]:
        """Why figures are missing."""
        found = [] if self.has_rates else [f"{self.background.name} gives no rate: {PRESELECTED}"]
        return found + [f"{n} {e.remark}" for n, e in self.efficiencies.items() if e.remark]

    def kept(self) -> str:
        total = self.total
        if not self.has_rates:
            return f"{total['events']} of {len(self.background.events)} events"
        return f"{total['khz']:.1f} ± {total['error_khz']:.1f} kHz and {total['gb_per_s']:.1f} GB/s"

    def summary(self) -> Json:
        def numbers(*both: Fraction | None) -> Json:
            values = (fraction.value if fraction else None for fraction in both)
            return dict(zip(("efficiency", "tos_efficiency"), values))

        signals = {}
        for name, own in self.efficiencies.items():
            lines = {line: numbers(*both) for line, both in own.by_line().items()}
            signals[name] = {"events": len(own.events), **lines.pop(""), "lines": lines}
        return {
            "config_id": int(self.configuration["config_id"], 0),
            "events": len(self.background.events),
            "total": self.total,
            "lines": self.rates,
            "signals": signals,
        }

    def csv(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["line", *self.total])
        writer.writerows([files.csv_text(line), *row.values()] for line, row in self.rates.items())
        return text.getvalue()

    def rates_section(self) -> Iterator[Html]:
        def cells(line: str) -> list[object]:
            row = self.rates[line] if line else self.total
            start = [line or tag("th", "Any line"), row["events"]]
            if not self.has_rates:
                return [*start, *[NO_FIGURE] * 3]
            return [
                *start,
                f"{row['khz']:.1f} ± {row['error_khz']:.1f}",
                f"{row['exclusive_khz']:.1f} ± {row['exclusive_error_khz']:.1f}",
                f"{row['gb_per_s']:.2f}",
            ]

        yield tag(
            "p",
            f"{len(self.background.events)} events of {self.background.name}, taken to arrive at "
            f"{self.input_khz:g} kHz. An exclusive event is one that no other line accepts. "
            "Errors are statistical. The bandwidth is that of whole uncompressed events."
            if self.has_rates
            else f"{self.remarks()[0]}.",
        )
        head = ["line", "events", "inclusive (kHz)", "exclusive (kHz)", "bandwidth (GB/s)"]
        yield table(head, map(cells, ["", *self.accepting]))
        silent = [line for line in self.rates if line not in self.accepting]
        if silent:
            label = tag("summary", f"{len(silent)} lines accepted no event")
            yield tag("details", label, table(head, map(cells, silent)))

    def overlaps_section(self) -> Iterator[Html]:
        lines = self.accepting[:MAX_OVERLAP_LINES]
        passed = [studies.accepted(self.background.events, line) for line in lines]

        def cell(row: Mask, column: Mask) -> Html:
            share = float(column[row].mean())
            shade = f"background: rgba(0, 114, 178, {0.6 * share:.2f})"
            return tag("td", f"{100 * share:.0f}" if share else "·", style=shade)

        yield tag("p", "The percentage of a row's events that the column's line accepts too.")
        yield table(
            ["line", *range(1, len(lines) + 1)],
            (
                [f"{number}. {line}", *(cell(row, column) for column in passed)]
                for number, (line, row) in enumerate(zip(lines, passed), 1)
            ),
        )

    def efficiency_section(self) -> Iterator[Html]:
        if not self.signals:
            yield tag("p", "No signal was given: add --signal FILE.")
            return
        yield tag(
            "p",
            "Of all events in the file. TOS: a candidate is made only of the signal's tracks and "
            "photons. A line that reports neither tracks nor clusters has no such figure.",
        )
        for name, own in self.efficiencies.items():
            yield tag("h3", name)
            if own.remark:
                yield tag("p", f"This file {own.remark}.")
            if figure := own.figure():
                yield image(figure, f"Efficiency for {name} against true pT and lifetime")
            yield table(
                ["line", "efficiency", "TOS"],
                (
                    [line or tag("th", "Any line"), *(each or NO_FIGURE for each in both)]
                    for line, both in own.by_line().items()
                ),
            )

    def masses_section(self) -> Iterator[Html]:
        yield tag(
            "p",
            f"Two-body candidates of all samples, for lines that cut on a mass and have at least "
            f"{MIN_PEAK_CANDIDATES}. A candidate enters once for each hypothesis of its line.",
        )
        nodes = {node["name"]: node for node in self.configuration["algorithms"]}
        samples = [self.background, *self.signals]
        every = ak.concatenate([ak.flatten(sample.events.candidates) for sample in samples])
        owners = np.array(every.line.tolist(), str)
        for line in self.configuration["lines"]:
            own = owners == line["name"]
            if own.sum() < MIN_PEAK_CANDIDATES:
                continue
            cuts = " ".join(inherited_cuts(nodes, line["candidates"].split(".")[0]))
            label, values = peak(every[own], cuts)
            if len(values):
                picture = image(plots.mass_figure(values, label), f"{label} of {line['name']}")
                yield tag("figure", picture, tag("figcaption", line["name"]))

    def event_section(self, options: Sequence[str]) -> Iterator[Html]:
        sample = [*self.signals, self.background][0]
        position = int(ak.argmax(ak.num(sample.events.lines[:MAX_DISPLAY_POSITION])))
        event = sample.events[position].tolist()
        scene = display.reconstruct(sample.files, options, position, event["event"])
        yield tag(
            "p",
            f"Run {event['run']}, event {event['event']} of {sample.name}, seen from above. "
            f"Accepted by {', '.join(event['lines']) or 'no line'}.",
        )
        yield image(display.event_figure(scene, event["candidates"]), "The event's hits and tracks")

    def page(self, sequence: str, options: Sequence[str]) -> str:
        """`options` are those with which the samples were triggered."""
        sections = {
            "rates": ("Rates", self.rates_section()),
            "overlaps": ("Overlaps", self.overlaps_section()),
            "efficiency": ("Efficiency", self.efficiency_section()),
            "masses": ("Mass peaks", self.masses_section()),
            "event": ("An event", self.event_section(options)),
        }
        title = f"Trigger report: {sequence}"
        headline = (
            f"Configuration {self.configuration['config_id']}, with {len(self.rates)} lines, keeps "
            f"{self.kept()}."
        )
        links = (tag("a", name, href=f"#{key}") for key, (name, _) in sections.items())
        parts = (
            tag("section", tag("h2", name), joined(content), id=key)
            for key, (name, content) in sections.items()
        )
        return document(title, tag("h1", title), tag("p", headline), tag("nav", *links), *parts)
