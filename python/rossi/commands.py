"""The commands that are written in Python. Their --help needs no extra package."""

from __future__ import annotations

import argparse
import json
import math
import shlex
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from rossi import files, paths, running
from rossi.distributed import driver
from rossi.distributed import options as kinds
from rossi.errors import require
from rossi.exporting import run_export
from rossi.options import Parser, words

DONE, DAMAGED_INPUT, CANNOT_RUN, INTERRUPTED = 0, 1, 2, 130

# These go to `rossi replay` as they are, as do --sequence and --set.
PASSED_ON = ("plugin", "geometry", "polarity", "run3-cabling", "conditions", "backend", "streams")


def number_between(low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low < float(text) < high:
            raise argparse.ArgumentTypeError(f"must be between {low:g} and {high:g}, not {text}")
        return float(text)

    return number


def new_parser(command: str, summary: str, *examples: str) -> Parser:
    parser = Parser(command, summary, *examples)
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="minimum-bias events, which give the rates")
    about = "simulated signal events; may be repeated"
    add("--signal", action="append", default=[], metavar="FILE", help=about)
    positive = number_between(0, math.inf)
    add("--input-rate", type=positive, default=30_000, metavar="KHZ", help="(default: 30000)")
    add("--unbiased", action="store_true", help="the trigger that wrote the files chose at random")
    parser.add_from_replay("sequence", default="hlt1_pp")
    parser.add_from_replay("events", help="take at most N events of each sample")
    parser.add_from_replay("set", *PASSED_ON, "force")
    return parser


def printable(text: str) -> str:
    """On one line, whatever is in the name of a file."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def check_outputs(
    options: argparse.Namespace, configuration: running.Json, *outputs: str | None
) -> None:
    named = running.listed([*options.files, *options.signal])
    inputs = paths.inputs([*named, *paths.expanded(named)], options, configuration)
    files.check_outputs(outputs, inputs, force=options.force)


def run_report(arguments: Sequence[str]) -> None:
    parser = new_parser(
        "report",
        "Triggers the events, and makes one web page of rates, overlaps, efficiencies, mass peaks\n"
        "and an event display.",
        "rossi report minbias.mdf --signal bs2phiphi.mdf --output report.html",
    )
    parser.add_argument("--output", default="report.html", metavar="FILE", help="the page")
    parser.add_argument("--csv", metavar="FILE", help="also write the table of rates")
    options = parser.read(arguments)
    configuration = running.configuration(options.sequence, words(options, ["plugin", "set"]))
    check_outputs(options, configuration, options.output, options.csv)
    paths.refuse_streams([*options.files, *options.signal], "a report reads its input twice")
    require("rossi report", "awkward", "numpy", "matplotlib")
    from rossi.analysis import events, report

    passed = words(options, [*PASSED_ON, "events", "set"])

    def sample(names: Sequence[str], *, truth: bool) -> report.Sample:
        triggered = events.trigger(
            names, options.sequence, *passed, truth=truth, unbiased=options.unbiased
        )
        if len(triggered) == 0:
            raise ValueError(f"there is no event in {', '.join(names)}")
        return report.Sample(", ".join(names), names, triggered)

    signals = [sample([file], truth=True) for file in dict.fromkeys(options.signal)]
    made = report.Report(
        configuration, sample(options.files, truth=False), signals, options.input_rate
    )
    page = made.page(options.sequence, ["--sequence", options.sequence, *passed])
    files.write_text(options.output, page, force=options.force)
    if options.csv:
        files.write_text(options.csv, made.csv(), force=options.force)
    for remark in made.remarks():
        warnings.warn(printable(remark), stacklevel=1)
    result = printable(f"{made.kept()}; see {options.output}")
    print(json.dumps(made.summary()) if options.json else result)


def tune_parser() -> Parser:
    parser = new_parser(
        "tune",
        "Moves thresholds to the best mean TOS efficiency that a rate budget allows. An event is\n"
        "TOS if a line accepts it with a candidate that is made only of the signal.",
        "rossi tune minbias.mdf --signal bs2phiphi.mdf --budget 1000 --output tuned.yaml \\",
        "  --threshold Hlt1TrackMVA.alpha_mev=-1000:2000 \\",
        "  --threshold Hlt1TwoTrackMVA.min_score=0.3:0.99",
    )
    add = parser.add_argument
    add(
        "--threshold",
        action="append",
        required=True,
        metavar="NAME.THRESHOLD=LOW:HIGH[:STEPS]",
        help="what to move, and its range (default: 21 steps); may be repeated",
    )
    add("--budget", type=number_between(0, math.inf), required=True, metavar="KHZ", help="the rate")
    add(
        "--line",
        action="append",
        default=[],
        metavar="LINE",
        help="a line that counts for the rate and the efficiency; may be repeated (default: all)",
    )
    add(
        "--confidence",
        type=number_between(0.5, 1),
        default=0.95,
        metavar="LEVEL",
        help="with which the true rate is within the budget (default: 0.95)",
    )
    add(
        "--maximise",
        choices=("tos", "accepted"),
        default="tos",
        metavar="tos|accepted",
        help="which signal events count (default: tos)",
    )
    add("--output", metavar="FILE.yaml", help="write the tuned configuration")
    return parser


def run_tune(arguments: Sequence[str]) -> None:
    parser = tune_parser()
    options = parser.read(arguments)
    if not options.signal:
        parser.error("the following arguments are required: --signal")
    configuration = running.configuration(options.sequence, words(options, ["plugin", "set"]))
    check_outputs(options, configuration, options.output)
    require("rossi tune", "awkward", "numpy")
    from rossi.analysis.variants import Knob, Variants

    knobs = [Knob.parse(text) for text in options.threshold]
    variants = Variants(configuration, knobs, options.line)
    from rossi.analysis import preselection, trials, tuning  # slow, so after the checks

    background = list(map(paths.for_child, options.files))
    signals = list(map(paths.for_child, options.signal))
    if not options.unbiased and (chosen := preselection.preselected_files(background + signals)):
        raise ValueError(f"cannot tune on {chosen[0]}: {preselection.PRESELECTED}")
    result = tuning.tune(
        trials.Trials(
            variants, Path(options.sequence).parent, words(options, [*PASSED_ON, "events"])
        ),
        background,
        signals,
        tuning.Budget(options.budget, options.input_rate, options.confidence),
        tos=options.maximise == "tos",
    )
    settings = [f"{key}={value:.7g}" for key, value in result["thresholds"].items()]
    overrides = [word for setting in settings for word in ("--set", setting)]
    if options.output:
        given = [options.sequence, "--configuration", *words(options, ["plugin", "set"])]
        tuned = running.output_of("inspect", *given, *overrides)
        files.write_text(options.output, tuned, force=options.force)
    if options.json:
        print(json.dumps(result))
        return
    print(shlex.join(overrides))
    print(
        f"Rate: {result['khz']:.1f} ± {result['error_khz']:.1f} kHz in {result['held_out_events']} "
        f"held-out events; below {result['upper_limit_khz']:.1f} kHz at "
        f"{100 * options.confidence:g}% confidence"
    )
    kind = "TOS efficiency" if options.maximise == "tos" else "Efficiency, TOS or not,"
    for name, efficiency in result["efficiencies"].items():
        print(f"{kind} for {printable(name)}: {efficiency:.1%}")


def cluster_option(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not '{text}'")
    try:
        return name.replace("-", "_"), json.loads(value)
    except ValueError:
        return name.replace("-", "_"), value


def distribute_parser() -> Parser:
    parser = Parser(
        "distribute",
        "Replays files in shards on Dask, and merges the results. Run it again to go\n"
        "on with a job that was interrupted.",
        "rossi distribute files.txt --output accepted.mdf --histograms histograms",
        "rossi distribute files.txt --output accepted.mdf --cluster slurm --workers 50 \\",
        "  --cluster-option queue=short",
    )
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="MDF or MEP files, or lists of them")
    about = "what to start, or a Dask scheduler's address (default: local)"
    add("--cluster", default="local", metavar="local|htcondor|slurm|ADDRESS", help=about)
    about = f"how many to start (default: to fill the cores, or {driver.BATCH_WORKERS} batch jobs)"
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


def print_tables(summary: running.Json) -> None:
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


def run_distribute(arguments: Sequence[str]) -> None:
    options = distribute_parser().read(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so batch jobs are cancelled
    own = ("cluster", "workers", "shards", "folder", "retries", "timeout", "restart")
    summary = driver.replay(
        options.files,
        *words(options, kinds.taken()),
        cluster_options=dict(options.cluster_option),
        **{name: vars(options)[name] for name in own},
    )
    if options.json:
        print(json.dumps(summary, indent=2))
    else:
        print_tables(summary)


COMMANDS = {
    "report": run_report,
    "tune": run_tune,
    "distribute": run_distribute,
    "export": run_export,
}


def main(arguments: Sequence[str]) -> int:
    """The first argument is the command. Returns the exit status."""
    with warnings.catch_warnings(record=True) as caught:
        try:
            COMMANDS[arguments[0]](arguments[1:])
            failure = []
        except running.ProgramError as error:
            failure = [str(error)]
        except (ImportError, OSError, ValueError) as error:
            failure = [printable(str(error))]
        except KeyboardInterrupt:
            return INTERRUPTED
    for message in dict.fromkeys([*(str(warning.message) for warning in caught), *failure]):
        print(*(f"rossi: {line}" for line in message.split("\n")), sep="\n", file=sys.stderr)
    damaged = any(issubclass(warning.category, running.DamageWarning) for warning in caught)
    return CANNOT_RUN if failure else DAMAGED_INPUT if damaged else DONE
