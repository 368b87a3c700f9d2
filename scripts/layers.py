"""Checks the layers of the C source: python scripts/layers.py [ROOT].

What a folder may include is read from the table in docs/architecture.md. Besides, the framework
names no detector, an algorithm names no back end, and no includes go round in a circle.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

FRAMEWORK = ("base/", "configuration/", "device/portable/", "stream/", "zmq/")
ALGORITHMS = ("device/", "examples/", "plugins/")
DETECTORS = {"velo", "ut", "scifi", "muon", "ecal", "calo", "plume"}
BACK_ENDS = {"cuda", "cudacc", "hip", "hipcc", "simt", "neon", "avx", "avx2", "avx512"}
BACK_ENDS |= {"immintrin", "mm256", "mm512", "m256", "m512"}
UNCHECKED = ("build", "scripts/", "test/", ".")

TABLE_ROW = re.compile(r"^\| `(\S+/)` \|[^|\n]*\|([^|\n]*)\|$", re.M)
INCLUDE = re.compile(r'\s*#\s*include\s*["<](.+?)[">]')
COMMENT_OR_STRING = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.S)


def read_rules(root: Path) -> dict[str, list[str]]:
    rows = TABLE_ROW.findall((root / "docs/architecture.md").read_text())
    return {folder: re.findall(r"`(\S+)`", allowed) for folder, allowed in rows}


def layer_of(name: str, layers: Iterable[str]) -> str:
    return max((layer for layer in layers if name.startswith(layer)), key=len, default="")


def code_lines(path: Path) -> list[str]:
    """Without comments, and without strings other than the names of included files."""

    def blank(match: re.Match[str]) -> str:
        return match[0] if match[0].endswith(('.h"', '.c"')) else "\n" * match[0].count("\n")

    return COMMENT_OR_STRING.sub(blank, path.read_text()).split("\n")


def words_of(line: str) -> set[str]:
    """The parts of its names: both VeloHits and RAW_VELO_PIXELS give `velo`."""
    line = line.replace("SciFi", "Scifi")
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z][a-z\d]*|[A-Z\d]+(?![a-z])", line)}


def included_file(root: Path, path: Path, line: str) -> str | None:
    """The file of this tree that the line includes, if any."""
    if include := INCLUDE.match(line):
        for folder in (path.parent, root):
            if (folder / include[1]).is_file():
                return os.path.relpath(folder / include[1], root)
    return None


def file_faults(root: Path, path: Path, rules: dict[str, list[str]]) -> Iterator[str]:
    name = str(path.relative_to(root))
    layer = layer_of(name, rules)
    if not layer:
        yield f"{name}: its folder is not in the table of docs/architecture.md"
        return
    for number, line in enumerate(code_lines(path), 1):
        other = included_file(root, path, line)
        if other and layer_of(other, rules) != layer and not layer_of(other, rules[layer]):
            yield f"{name}:{number}: {layer} may not include {other}"
        if name.startswith(FRAMEWORK):
            for word in sorted(words_of(line) & DETECTORS):
                yield f"{name}:{number}: the framework names the detector '{word}'"
        elif name.startswith(ALGORITHMS):
            for word in sorted(words_of(line) & BACK_ENDS):
                yield f"{name}:{number}: an algorithm names the back end '{word}'"
            if re.search(r"\bLANES\s*([=!]=|[<>]=?)\s*\d", line):
                yield f"{name}:{number}: an algorithm asks how wide its vectors are"


def circles(root: Path, files: list[Path], rules: dict[str, list[str]]) -> Iterator[str]:
    """Among the folders of main/, and among its units. A unit is a source and its header."""
    layers: dict[str, set[str]] = {}
    units: dict[str, set[str]] = {}
    for path in files:
        name = str(path.relative_to(root))
        for other in filter(None, (included_file(root, path, line) for line in code_lines(path))):
            if name.startswith("main/"):
                layers.setdefault(layer_of(name, rules), set()).add(layer_of(other, rules))
                units.setdefault(name[:-2], set()).add(other[:-2])
    for graph in (layers, units):
        try:
            TopologicalSorter({node: after - {node} for node, after in graph.items()}).prepare()
        except CycleError as circle:
            yield f"{' <- '.join(circle.args[1])}: these include each other in a circle"


def main() -> int:
    root = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[1]
    rules = read_rules(root)
    folders = [path for path in root.iterdir() if not f"{path.name}/".startswith(UNCHECKED)]
    files = sorted(path for folder in folders for path in folder.rglob("*.[ch]"))
    faults = [fault for path in files for fault in file_faults(root, path, rules)]
    faults += circles(root, files, rules)
    print(*faults, f"layers: {len(files)} files checked, {len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
