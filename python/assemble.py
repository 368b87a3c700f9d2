"""A step of the build: assemble.py DESCRIPTION.json SEQUENCES SHARE

Puts the package, with its generated modules, in SHARE/python, and each sequence, with its YAML, in
SHARE/sequences. Both folders are made afresh, so that nothing outlives its source.
"""

import importlib
import shutil
import sys
from pathlib import Path


def copy_afresh(source: Path, target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__", ".*"))


def main(description_file: Path, sequences: Path, share: Path) -> None:
    package = share / "python" / "rossi"
    copy_afresh(Path(__file__).with_name("rossi"), package)
    copy_afresh(sequences, share / "sequences")
    shutil.copy(description_file, package / "algorithms.json")
    for table in ("particles.txt", "pdg.txt"):
        shutil.copy(Path(__file__).parents[1] / "constants" / table, package)

    sys.path[:0] = [str(package.parent), str(share / "sequences")]
    from rossi import declarations, generate, script

    description = declarations.description()
    (package / "tables.py").write_text(generate.tables_module(description), encoding="utf-8")
    (package / "algorithms.py").write_text(
        generate.algorithms_module(description), encoding="utf-8"
    )
    importlib.invalidate_caches()

    for source in sorted(sequences.glob("[!_.]*.py")):
        try:
            yaml = script.sequence_yaml(str(source))
        except Exception as error:
            sys.exit(script.explain(error, str(source)))
        (share / "sequences" / f"{source.stem}.yaml").write_text(yaml, encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
