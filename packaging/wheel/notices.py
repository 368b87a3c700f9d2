"""notices.py PROGRAM WHEEL_FOLDER

Gives an unpacked wheel the licences of the libraries that auditwheel copied into it, from the
Debian packages that PROGRAM takes them from.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

COMMON_LICENCES = Path("/usr/share/common-licenses")
PREFACE = """\
The folder rossi.libs holds these shared libraries, from {system}.
Only their names and search paths are changed, and each may be replaced by another build.
Their licences are beside this file. `apt-get source SOURCE=VERSION` gives their source code.

"""


def output_of(*command: str) -> str:
    return subprocess.check_output(command, encoding="utf-8")


def libraries_of(program: str) -> dict[str, Path]:
    """By the name of the real file, since that is the one which auditwheel copies."""
    paths = (Path(path).resolve() for path in re.findall(r"=> (/\S+)", output_of("ldd", program)))
    return {path.name: path for path in paths}


def package_of(library: Path) -> str:
    pattern = f"*/{library.parent.name}/{library.name}"  # a package may say /lib for /usr/lib
    return output_of("dpkg-query", "--search", pattern).split(": ")[0]


def main(program: str, wheel: Path) -> None:
    [information] = wheel.glob("*.dist-info")
    notices = information / "licenses" / "libraries"
    notices.mkdir(parents=True)
    libraries = libraries_of(program)
    system = output_of("sh", "-c", '. /etc/os-release; printf %s "$PRETTY_NAME"')
    index = PREFACE.format(system=system)
    for copy in sorted((wheel / "rossi.libs").iterdir()):
        package = package_of(libraries[re.sub(r"-[0-9a-f]{8}(?=\.)", "", copy.name, count=1)])
        name = package.split(":")[0]
        source = output_of("dpkg-query", "-Wf", "${source:Package}=${source:Version}", package)
        index += f"{copy.name:44} {name + '.txt':24} {source}\n"
        text = Path("/usr/share/doc", name, "copyright").read_bytes()
        (notices / f"{name}.txt").write_bytes(text)
        for licence in COMMON_LICENCES.iterdir():  # cited by the file, not quoted in it
            if re.search(rf"common-licenses/{re.escape(licence.name)}(?![\w-])".encode(), text):
                shutil.copy(licence, notices)
    (notices / "README.txt").write_text(index, encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
