"""Takes the stages in order, and writes the folder when all are done."""

from __future__ import annotations

import argparse
import importlib
import json
import os
import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from rossi import files, running
from rossi.program import shipped_constants
from rossi.running import Json
from rossi.training import whole_trigger
from rossi.training.command import Stage
from rossi.training.figures import Figure, Fitted, table
from rossi.training.rows import check_truth
from rossi.training.session import Session, TooFewError

REPORT = "report.json"


def constants_in(folder: Path) -> list[str]:
    return sorted(
        path.name for path in shipped_constants().iterdir() if (folder / path.name).exists()
    )


def refuse_installation(folder: Path) -> None:
    """In a build, share/rossi/constants is a link to the sources."""
    for own in (shipped_constants().resolve(), shipped_constants().parent.resolve()):
        if Path(os.path.realpath(folder)).is_relative_to(own):
            raise ValueError(f"{folder} is part of Rossi's installation: name another folder")


def check_output(folder: Path, names: Sequence[str], session: Session) -> None:
    """A file from an earlier training would pass for a part of this one."""
    if stale := [name for name in constants_in(folder) if name not in names]:
        raise ValueError(
            f"{folder} has {stale[0]}, which this training does not make: name another --output, "
            "and give that folder as --constants to build on it"
        )
    start = [Path(session.options.constants).iterdir()] if session.options.constants else []
    inputs = [p for listed in (shipped_constants().iterdir(), *start) for p in listed]
    if folder.exists():
        outputs = [folder / name for name in (*names, REPORT)]
        files.check_outputs(outputs, [*inputs, *session.events.given], force=session.options.force)


def run_stage(stage: Stage, session: Session) -> list[Figure]:
    module = importlib.import_module(f"rossi.training.{stage.module}")
    fit: Callable[[Session], Fitted] = getattr(module, stage.name)
    text, figures = fit(session)
    heading = "# From `rossi train`. On what was kept out of the fit:\n"
    heading += "".join(f"# {line}\n" for line in table("", figures).splitlines())
    files.write_text(session.constants / f"{stage.name}.txt", heading + text, force=True)
    return figures


def run_stages(stages: Sequence[Stage], session: Session) -> Json:
    """A stage with too few examples stays as it was, and does not stop the others."""
    report: Json = {"trained": {}, "not_trained": {}, "hlt1_pp": []}

    def shown(title: str, figures: list[Figure]) -> list[Json]:
        if figures and not session.options.json:
            print(table(title, figures), end="\n\n", flush=True)
        return [figure._asdict() for figure in figures]

    for stage in stages:
        try:
            report["trained"][stage.name] = shown(f"{stage.name}.txt", run_stage(stage, session))
        except TooFewError as error:
            report["not_trained"][stage.name] = str(error)
            message = f"{stage.name} is not trained: {error}"
            warnings.warn(message, running.DamageWarning, stacklevel=1)
    if not report["trained"]:
        raise ValueError("nothing could be trained, and nothing is written")
    if any(stage.needs_truth and stage.name in report["trained"] for stage in stages):
        report["hlt1_pp"] = shown("hlt1_pp as a whole", whole_trigger.compare(session))
    return report


def train(stages: Sequence[Stage], options: argparse.Namespace) -> Json:
    output = Path(options.output)
    for folder in filter(None, (options.output, options.keep_events)):
        refuse_installation(Path(folder))
    near = next(filter(Path.exists, (output, *output.absolute().parents)))
    if not near.is_dir() or not os.access(near, os.W_OK | os.X_OK):
        raise ValueError(f"cannot write in {near}")
    # Simulated events are too many for a $TMPDIR that may be in memory.
    with tempfile.TemporaryDirectory(prefix=".rossi-train-", dir=near) as work:
        session = Session(options, Path(work).absolute())
        kept = constants_in(Path(options.constants)) if options.constants else []
        for name in kept:
            (session.constants / name).write_bytes(Path(options.constants, name).read_bytes())
        check_output(output, [*kept, *(f"{stage.name}.txt" for stage in stages)], session)
        session.events.check()
        if any(stage.needs_truth for stage in stages):
            check_truth(session)

        report = run_stages(stages, session)
        made = constants_in(session.constants)
        check_output(output, made, session)
        output.mkdir(parents=True, exist_ok=True)
        for name in made:
            with files.writing(output / name, force=options.force) as file:
                file.write((session.constants / name).read_bytes())
    files.write_text(output / REPORT, json.dumps(report, indent=2) + "\n", force=options.force)
    return report
