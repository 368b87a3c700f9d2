"""`rossi report`: what a sequence does to minimum-bias and signal events, as one page."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

from rossi.analysis import display, plots, truth
from rossi.analysis.figures import (
    LIMIT_CONFIDENCE,
    MIN_PEAK_CANDIDATES,
    Counted,
    Efficiencies,
    Figures,
    limit_for_none,
)
from rossi.analysis.page import Html, document, image, joined, table, tag
from rossi.analysis.plots import with_error
from rossi.analysis.studies import Fraction
from rossi.analysis.tallies import ANY, DENOMINATOR, SampleTally, SignalTally
from rossi.sampling.pipeline import Trigger
from rossi.sampling.samples import Simulated

MAX_OVERLAP_LINES = 14
MAX_CURVE_LINES = 3
MAX_OPEN_ROWS = 15  # of lines in a table; the others are folded away
MAX_OPEN_PICTURES = 8  # of masses; of more, those without a peak are
NO_FIGURE = "–"
LIMITS = (
    f"Where no event passed, the figure is an upper limit at {LIMIT_CONFIDENCE:.0%} confidence."
)

# For each variable of the truth: the label of its axis, and the unit.
CURVE_AXES = {"pt": ("true pT (GeV)", 1000), "decay_time": ("true decay time (ps)", 1)}


def rounded(value: float, digits: int) -> str:
    """To so many digits or to a whole number, without an exponent."""
    return f"{value:.{max(digits - 1 - math.floor(math.log10(value)), 0)}f}" if value else "0"


def percentage(fraction: Fraction | None) -> str:
    if not fraction:
        return NO_FIGURE
    if not fraction.passed:
        return f"< {rounded(100 * limit_for_none(fraction.total), 2)}"
    low, high = fraction.interval()
    return with_error(100 * fraction.value, 50 * (high - low))


def folded(
    head: list[str], rows: Sequence[Sequence[object]], n_open: int, what: str
) -> Iterator[Html]:
    yield table(head, rows[:n_open])
    if rest := rows[n_open:]:
        yield tag("details", tag("summary", f"{len(rest)} more {what}"), table(head, rest))


def best_lines(own: Efficiencies) -> list[int]:
    """Those that have a curve."""
    firing = [line for line, row in own.rows.items() if row["tos"] and row["tos"].passed]
    return firing[1 : 1 + MAX_CURVE_LINES]


class Report:
    def __init__(self, figures: Figures, trigger: Trigger, sequence: str, geometry: str) -> None:
        """The last two are names. `trigger` runs again, for the event that is shown."""
        self.figures, self.sequence, self.geometry = figures, sequence, geometry
        self.event, self.scene = display.busy_event(trigger, figures.samples[0].sample)
        self.shown_lines = display.lines_to_draw(self.event)
        in_curves = (line for own in figures.efficiencies for line in best_lines(own))
        lines = [*in_curves, *self.shown_lines, *figures.rates.accepting, *figures.names]
        self.colours = plots.colours_of(lines)

    def line_name(self, line: int) -> Html:
        swatch = tag("span", class_="swatch", style=f"background: {self.colours[line]}")
        return joined([swatch, self.figures.names.get(line, "Any line")])

    def line_cell(self, line: int) -> Html:
        return tag("th" if line == ANY else "td", self.line_name(line))

    def rate(self, line: int, prefix: str = "") -> str:
        rates = self.figures.rates
        khz, error = rates.rows[line][f"{prefix}khz"], rates.rows[line][f"{prefix}error_khz"]
        if khz is None:
            return NO_FIGURE
        return with_error(khz, error) if khz else f"< {rounded(rates.limit_khz, 2)}"

    def kept(self) -> str:
        rates = self.figures.rates
        total = rates.rows[ANY]
        if not rates.known:
            return f"{total['events']} of {rates.counted.log.events} events"
        if not total["events"]:
            return f"no event, and so {self.rate(ANY)} kHz at {LIMIT_CONFIDENCE:.0%} confidence"
        return f"{self.rate(ANY)} kHz and {rounded(total['gb_per_s'], 3)} GB/s"

    def sample_cells(self, counted: Counted[SampleTally]) -> list[object]:
        tally, log = counted.tally, counted.log
        decay = tally.chains.text() or ("not known" if isinstance(tally, SignalTally) else "none")
        source = counted.name
        if isinstance(counted.sample, Simulated):
            source = "simulated" if source == decay.replace("→", "->") else f"{source} (simulated)"
        nodes = self.figures.configuration["algorithms"]
        finders = [node["name"] for node in nodes if node["type"] == "pv_finder"]
        pileups = ", ".join(f"{mean:g}" for mean in sorted(tally.pileups | log.pileups))
        if finders:
            found = f"{log.rows[f'{finders[-1]}.pvs'] / log.events:.1f} PVs found"
            pileups = f"{pileups} ({found})" if pileups else found
        hashes = ", ".join(sorted({geometry[:8] for geometry, _ in log.detectors}))
        return [
            tag("td", source, class_="words"),
            tag("td", decay, class_="words"),
            f"{log.events:,}",
            tag("td", f"{self.geometry} ({hashes})", class_="words"),
            " and ".join(sorted({polarity for _, polarity in log.detectors})) or NO_FIGURE,
            pileups or "not known",
        ]

    def heading(self, title: str) -> Html:
        figures = self.figures
        headline = (
            f"Configuration {figures.configuration['config_id']}, with {len(figures.names)} lines, "
            f"keeps {self.kept()}."
        )
        head = ["sample", "decay", "events", "geometry", "polarity", "pile-up"]
        samples = table(head, map(self.sample_cells, figures.samples))
        return tag("header", tag("h1", title), tag("p", headline, class_="headline"), samples)

    def rates_section(self) -> Iterator[Html]:
        rates = self.figures.rates
        highest = max([rates.rows[line]["events"] for line in rates.accepting], default=1)

        def cells(line: int) -> list[object]:
            row = rates.rows[line]
            bandwidth = rounded(row["gb_per_s"], 3) if row["gb_per_s"] else NO_FIGURE
            length = 0 if line == ANY else 100 * row["events"] / highest
            bar = tag("div", style=f"width: {length:.1f}%; background: {self.colours[line]}")
            numbers = [row["events"], self.rate(line), self.rate(line, "exclusive_"), bandwidth]
            return [self.line_cell(line), *numbers, tag("td", bar, class_="bar")]

        yield tag(
            "p",
            f"{rates.counted.log.events:,} events of {rates.counted.name}, taken to arrive at "
            f"{rates.input_khz:g} kHz. An exclusive event is one that no other line accepts. "
            f"Errors are statistical. {LIMITS} The bandwidth is that of whole uncompressed events."
            if rates.known
            else f"{rates.counted.name} {rates.remark}.",
        )
        head = ["line", "events", "inclusive (kHz)", "exclusive (kHz)", "bandwidth (GB/s)", ""]
        silent = [line for line in self.figures.names if line not in rates.accepting]
        rows = list(map(cells, [ANY, *rates.accepting, *silent]))
        n_open = 1 + len(rates.accepting) + len(silent) * (len(silent) <= MAX_OPEN_ROWS)
        each = f", and so take {self.rate(silent[0])} kHz each" if silent and rates.known else ""
        yield from folded(head, rows, n_open, f"lines accepted no event{each}")

    def overlaps_section(self) -> Iterator[Html]:
        lines = self.figures.rates.accepting[:MAX_OVERLAP_LINES]
        together = self.figures.rates.counted.tally.together
        if len(lines) < 2:
            yield tag("p", "Fewer than two lines accepted minimum-bias events.")
            return

        def cells(number: int, row: int) -> Iterator[Html]:
            yield tag("td", self.line_name(row))
            yield tag("th", number)
            for column in lines:
                share = together[row, column] / together[row, row]
                shade = f"background: rgba(80, 90, 100, {0.5 * share:.2f})"
                yield tag("td", f"{100 * share:.0f}" if share else "·", style=shade)

        yield tag("p", "The percentage of a row's events that the column's line accepts too.")
        head = ["line", "", *range(1, len(lines) + 1)]
        yield table(head, itertools.starmap(cells, enumerate(lines, 1)))

    def curves(self, own: Efficiencies) -> str | None:
        """Against the true pT and decay time, where those vary."""
        spectra = own.counted.tally.curves
        axes = {
            v: axis for v, axis in CURVE_AXES.items() if len(spectra[v, DENOMINATOR].counts) > 1
        }
        if own.remark or not axes:
            return None
        best = best_lines(own)
        drawn = [("any line", "accepted", ANY, "-")]
        if len(best) > 1:
            drawn += [("any line, TOS", "tos", ANY, "--")]
        if (tis := own.rows[ANY]["tis"]) and tis.passed:
            drawn += [("any line, TIS", "tis", ANY, ":")]
        names = self.figures.names
        drawn += [(f"{names[n]}, TOS", "tos", n, "-") for n in best]
        curves = [
            plots.Curve(
                label,
                line,
                self.colours[line],
                dashes,
                {axes[v][0]: spectra[v, (kind, line)] for v in axes},
            )
            for label, kind, line, dashes in drawn
        ]
        every = {name: (spectra[v, DENOMINATOR], unit) for v, (name, unit) in axes.items()}
        return plots.efficiency_figure(every, curves)

    def signal_part(self, own: Efficiencies) -> Iterator[Html]:
        counted, particle = own.counted, own.counted.tally.aim.particle
        yield tag("h3", counted.name)
        if own.remark:
            yield tag("p", f"This sample {own.remark}.")
        if not own.known:
            return
        every = percentage(Fraction(counted.tally.accepted[ANY], counted.log.events))
        text = f"Of {truth.DENOMINATORS[own.over]}: {own.total:,}"
        if own.over != "all":
            text += f" in {counted.log.events:,} events. Some line accepts {every}% of all events"
        yield tag("p", f"For {particle}. " if particle else "", f"{text}.")
        if figure := self.curves(own):
            yield image(figure, f"Efficiency for {counted.name} against true pT and decay time")
        silent = {n: own.row(n) for n in self.figures.names if n not in own.rows}
        rows = [
            [self.line_cell(line), *map(percentage, row.values()), self.rate(line)]
            for line, row in {**own.rows, **silent}.items()
        ]
        head = ["line", "any decision (%)", "TOS (%)", "TIS (%)", "rate (kHz)"]
        n_passing = sum(bool(r["accepted"] and r["accepted"].passed) for r in own.rows.values()) - 1
        n_open = min(max(n_passing, 0), MAX_OPEN_ROWS) if len(rows) > MAX_OPEN_ROWS else len(rows)
        yield from folded(head, rows, 1 + n_open, "lines")

    def efficiency_section(self) -> Iterator[Html]:
        if not self.figures.efficiencies:
            yield tag("p", "No signal was given: add --signal FILE, or --decay CHAIN.")
            return
        yield tag(
            "p",
            "TOS: a candidate is made only of the signal's tracks and photons. TIS: the signal has "
            "no part in a candidate. An event may be both, or neither. A line that reports neither "
            f"tracks nor clusters has no such figures. {LIMITS}",
        )
        for own in self.figures.efficiencies:
            yield from self.signal_part(own)

    def masses_section(self) -> Iterator[Html]:
        yield tag(
            "p",
            f"For lines that ask for a mass, in samples with at least {MIN_PEAK_CANDIDATES} "
            "candidates. True decays have all the daughters of one of the signal's particles, "
            "under their own masses. They are fitted with a Gaussian and flat tails. Elsewhere a "
            "Gaussian on a polynomial is shown if it is significant. Where a line has several "
            "hypotheses, other candidates enter once for each that it accepts.",
        )
        hypotheses = self.figures.rates.counted.tally.hypotheses
        pictures: dict[bool, list[Html]] = {True: [], False: []}  # by whether they are open
        fitted = {each.line for each in self.figures.masses if each.peak}
        for line, own in itertools.groupby(self.figures.masses, lambda each: each.line):
            label, name = hypotheses[line].label(), self.figures.names[line]
            rows: dict[bool, list[Html]] = {True: [], False: []}
            for masses in own:
                svg = plots.mass_figure(masses, label, self.colours[line])
                caption = tag("figcaption", masses.counted.name)
                stands_out = masses.peak or (line in fitted and not masses.is_signal)
                is_open = bool(stands_out) or len(self.figures.masses) <= MAX_OPEN_PICTURES
                rows[is_open].append(tag("figure", image(svg, f"{label} of {name}"), caption))
            for is_open, row in rows.items():
                pictures[is_open] += [tag("h3", self.line_name(line)), *row] if row else []
        yield from pictures[True]
        if pictures[False]:
            yield tag("details", tag("summary", "Those without a peak"), *pictures[False])
        if not self.figures.masses:
            yield tag("p", "There is none.")

    def event_section(self) -> Iterator[Html]:
        event, names = self.event, self.figures.names
        accepting = ", ".join(names[line["id"] - 1] for line in event["lines"])
        yield tag(
            "p",
            f"Run {event['run']}, event {event['event']} of {self.figures.samples[0].name}, seen "
            f"from above. Accepted by {accepting or 'no line'}.",
        )
        lines = [
            display.Drawn(names[n], self.colours[n], own) for n, own in self.shown_lines.items()
        ]
        yield image(display.event_figure(self.scene, lines), "The event's hits and tracks")

    def page(self) -> str:
        sections = {
            "rates": ("Rates", self.rates_section()),
            "overlaps": ("Overlaps", self.overlaps_section()),
            "efficiency": ("Efficiency", self.efficiency_section()),
            "masses": ("Mass peaks", self.masses_section()),
            "event": ("An event", self.event_section()),
        }
        title = f"Trigger report: {self.sequence}"
        links = (tag("a", name, href=f"#{key}") for key, (name, _) in sections.items())
        parts = (
            tag("section", tag("h2", name), joined(content), id=key)
            for key, (name, content) in sections.items()
        )
        return document(title, self.heading(title), tag("nav", *links), *parts)
