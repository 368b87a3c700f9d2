"""Reads README.md and docs/, and does what a page says. docs/testing.md has the convention."""

import gzip
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import mdf
from conftest import BUILD, PYTHON_PACKAGE, ROOT
from markdown_it import MarkdownIt

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("plugins/*/*.md"))]
RUNNABLE = ("sh", "python", "yaml")
ONLY_SHOWN = ("text", "c", "cmake", "json", "ini")
MARK = re.compile(r"<!-- (tested by|file): (.+?) -->\s*", re.S)
SAVE_AS = re.compile(r"Save this as\s+`(\S+)`:$")

PLACEHOLDERS = {"SEQUENCE": "velo", "PROCESS": "d2kpi"}
# These would change the machine, or reach another.
FORBIDDEN = ("sudo", "apt", "apt-get", "dpkg", "systemctl", "sbatch", "condor_submit", "ssh", "scp")


@dataclass
class Block:
    line: int
    language: str
    text: str
    marks: dict


def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def inlines_of(page, kind):
    return [part for token in tokens_of(page) for part in token.children or [] if part.type == kind]


def blocks_of(page):
    """An indented block counts as `sh`."""
    blocks, marks = [], {}
    for token in tokens_of(page):
        if token.type in ("fence", "code_block"):
            language = token.info if token.type == "fence" else "sh"
            blocks.append(Block(token.map[0] + 1, language, token.content, marks))
            marks = {}
        elif token.type == "html_block" and (mark := MARK.fullmatch(token.content)):
            marks[mark[1]] = mark[2]
        elif token.type == "inline":
            saved = SAVE_AS.search(token.content)
            marks = {"file": saved[1]} if saved else {}
    return blocks


def is_run(block):
    return block.language in RUNNABLE and "tested by" not in block.marks


def script_of(page):
    steps = []
    for block in blocks_of(page):
        text, name = shlex.quote(block.text), block.marks.get("file")
        if name:
            steps.append(f"printf %s {text} > {name}")
        elif not is_run(block):
            continue
        elif block.language == "python":
            steps.append(f"printf %s {text} > example.py\npython3 example.py")
        elif block.language == "yaml":
            steps.append(f"printf %s {text} > example.yaml")
            steps.append("rossi inspect example.yaml --configuration > /dev/null")
        else:
            # The shell would pass over a failure before &&.
            steps.append(re.sub(r"(?m)^[^|\n]+$", lambda m: m[0].replace(" && ", "; "), block.text))
    return "\n".join(steps)


class Inputs:
    """The files that pages take for granted. `samples` is called only by those that need them."""

    def __init__(self, rossi, folder):
        self.events = folder / "events.mdf"
        options = ("--process", "bs2phiphi", "--events", 12, "--pileup", 1)
        rossi("simulate", *options, "--output", self.events)
        self.rossi = rossi

    def place(self, script, folder, samples):
        def run():  # LHCb's events go with LHCb's geometry
            real = "geometry/" in script
            return (samples() / "minbias_scifi_v6.mdf" if real else self.events).read_bytes()

        def zstd(data):
            return subprocess.run(["zstd"], input=data, capture_output=True, check=True).stdout

        def accepted():  # with the files that go beside it
            self.rossi("replay", self.events, "--output", folder / "accepted.mdf")
            return (folder / "accepted.mdf").read_bytes()

        simulated = ("minbias", "simulated", "signal", "bs2phiphi", "d2kpi", "events")
        given = {
            **{f"{name}.mdf": self.events.read_bytes for name in simulated},
            "accepted.mdf": accepted,
            "run.mdf": run,
            "run1.mdf": run,
            "run2.mep": lambda: mdf.production_mep(mdf.read(self.events)),
            "run3.mdf.zst": lambda: zstd(run()),
            "files.txt": lambda: os.fsencode(mdf.write(folder / "listed", mdf.read(self.events))),
            "minbias_scifi_v6.mdf": lambda: (samples() / "minbias_scifi_v6.mdf").read_bytes(),
            "pythia.hepmc": lambda: gzip.decompress(
                (ROOT / "test/data/pythia_beauty.hepmc.gz").read_bytes()
            ),
            "hits.csv": lambda: b"x,y,layer,weight\n0,0,0,9\n1,0,0,2\n",
            "pixels.csv": lambda: b"cluster,x,y,charge,eta,phi\n1,0,0,2e4,0,0\n1,0,1,2e4,0,0\n",
            "jets.csv": lambda: b"eta,phi\n0,0\n",
        }
        for name, make in given.items():
            first = re.search(rf"(--output |> )?(?<![\w./]){re.escape(name)}(?![\w.])", script)
            if first and not first[1]:
                (folder / name).write_bytes(make())
        if "geometry/" in script:
            (folder / "geometry").symlink_to(samples() / "geometry")
        if "SAMPLES/" in script:
            (folder / "SAMPLES").symlink_to(samples())


def write_program(path, text):
    path.write_text(f"#!/bin/bash\n{text}\n")
    path.chmod(0o755)


def make_checkout(folder, shrink):
    """Scripts are copies, since some write into the tree that they are in."""
    for part in ("scripts", "constants", "examples"):
        shutil.copytree(ROOT / part, folder / part)
    for part in ("docs", "build", "bin"):
        (folder / part).mkdir()
    for part in ("share", "test", "cmake_install.cmake"):
        (folder / "build" / part).symlink_to(BUILD / part)
    if shrink:
        shim = shlex.join([sys.executable, "-IS", str(Path(__file__).with_name("small_rossi.py"))])
        write_program(folder / "build/rossi", f'exec {shim} {shlex.quote(str(BUILD))} "$@"')
    else:
        (folder / "build/rossi").symlink_to(BUILD / "rossi")
    for name in FORBIDDEN:
        write_program(folder / "bin" / name, f"echo 'mark the block with {name}' >&2; exit 1")


def on_loopback(script, cleanup):
    """Moves the addresses for documentation to this host, and each port to a free one."""
    ports = {}

    def free_port(match):
        if match[2] not in ports:
            holder = cleanup.enter_context(socket.socket())  # which keeps the port ours
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind(("127.0.0.1", 0))
            ports[match[2]] = holder.getsockname()[1]
        return f"{match[1]}{ports[match[2]]}"

    script = re.sub(r"\b(192\.0\.2\.\d+|localhost)\b", "127.0.0.1", script)
    hosts = set(re.findall(r"\b(?:tcp|https?|root|ssh)://([^\s:/]+)", script))
    assert hosts <= {"127.0.0.1"}, f"mark the blocks that reach {hosts}"
    return re.sub(r"(127\.0\.0\.1:|--monitor )(\d+)(?![\d.])", free_port, script)


def follow(page, folder, inputs, samples, shrink=True):
    """Runs the page's blocks in one shell, and returns its standard output and error."""
    script = script_of(page).replace("/tmp/", f"{folder}/").replace("/path/to/rossi", str(folder))
    for placeholder, value in PLACEHOLDERS.items():
        script = re.sub(rf"\b{placeholder}\b", value, script)
    make_checkout(folder, shrink)
    inputs.place(script, folder, samples)
    path = [folder / "bin", folder / "build", Path(sys.executable).parent, os.environ["PATH"]]
    env = {
        "PATH": os.pathsep.join(map(str, path)),
        "PYTHONPATH": str(PYTHON_PACKAGE),
        "ROSSI_BUILD": str(folder / "build"),
        "ROSSI_CACHE": str(folder / "cache"),
        "ROSSI_PROFILES": str(folder / "profiles"),
        "PIP_DRY_RUN": "1",  # so pip only checks that the tests have what it names
        "PIP_NO_INDEX": "1",
        "no_proxy": "127.0.0.1",
    }
    out, err = folder / "stdout", folder / "stderr"
    with ExitStack() as cleanup:
        trap = "trap 'echo \"failed: $BASH_COMMAND\" >&2' ERR\n"
        shell = subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", trap + on_loopback(script, cleanup)],
            cwd=folder,
            env={**os.environ, **env},
            stdin=subprocess.DEVNULL,
            stdout=cleanup.enter_context(out.open("w")),
            stderr=cleanup.enter_context(err.open("w")),
            start_new_session=True,
        )
        try:
            status = shell.wait(600)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    assert status == 0, err.read_text()
    return out.read_text(), err.read_text()
