"""A step of the build: make_manual.py SHARE [EMULATOR...] PROGRAM

Writes the man page and the completions where they belong in SHARE, which holds rossi/.
"""

import os
import sys
import time
from pathlib import Path

import shells
from description import ask, read_commands
from man_page import man_page


def main(share: Path, program: list[str]) -> None:
    commands = read_commands(program, share / "rossi")
    version = "rossi " + ask(program, "--help")["version"]
    seconds = float(os.environ.get("SOURCE_DATE_EPOCH") or time.time())
    for name, text in {
        "bash-completion/completions/rossi": shells.bash(commands),
        "zsh/site-functions/_rossi": shells.zsh(commands),
        "fish/vendor_completions.d/rossi.fish": shells.fish(commands),
        "man/man1/rossi.1": man_page(commands, version, seconds),
    }.items():
        (share / name).parent.mkdir(parents=True, exist_ok=True)
        (share / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
