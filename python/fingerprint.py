"""A step of the build: fingerprint.py HEADER FILE...

Writes a hash of the files that decide on events, for the configuration's identifier to cover. So a
cut that is built into a kernel changes the identifier even if no stored digest notices it.
Comments and layout do not count.
"""

import hashlib
import re
import sys
from pathlib import Path

C_TOKEN = re.compile(
    r"""/\*.*?\*/|//[^\n]*|\\\n|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|\S)""", re.S
)
CONSTANTS_TOKEN = re.compile(r"#[^\n]*|([^\s#]+)")


def digest(path: Path) -> bytes:
    pattern = CONSTANTS_TOKEN if path.suffix == ".txt" else C_TOKEN
    tokens = filter(None, pattern.findall(path.read_text(encoding="utf-8")))
    return hashlib.sha256(" ".join(tokens).encode()).digest()


def main(header: Path, *files: Path) -> None:
    fingerprint = hashlib.sha256(b"".join(sorted(map(digest, files)))).hexdigest()
    header.write_text(f'#define CODE_FINGERPRINT "{fingerprint[:16]}"\n')


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
