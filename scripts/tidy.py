"""Runs clang-tidy once on each C file of a build: python scripts/tidy.py BUILD [FILE...].

A kernel file is compiled several times. Its host build holds all of its code, so that one is
checked; the other builds are checked on the files that test the portable layer itself.
"""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def tidy(entry: dict[str, str]) -> bool:
    arguments = shlex.split(entry["command"])
    flags = [flag for flag in arguments[1 : arguments.index("-o")] if not flag.startswith("-W")]
    command = ["clang-tidy", "--quiet", entry["file"], "--", *flags]
    done = subprocess.run(command, cwd=entry["directory"], capture_output=True, text=True)
    if done.returncode:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    entries = json.loads((Path(sys.argv[1]) / "compile_commands.json").read_text())
    wanted = {str(Path(name).resolve()) for name in sys.argv[2:]}
    entries.sort(key=lambda entry: "-DROSSI_HOST" not in entry["command"])
    chosen: dict[str, dict[str, str]] = {}
    for entry in entries:
        every_build = "/test/unit/portable/" in entry["file"]
        if not wanted or entry["file"] in wanted:
            chosen.setdefault(entry["command"] if every_build else entry["file"], entry)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(pool.map(tidy, chosen.values())).count(False)
    print(f"clang-tidy: {len(chosen)} files checked, {failures} with faults")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
