"""The names that users of a release can depend on, as found by running it.

Names are grouped under headings such as "options replay" or "lines hlt1_pp". A later release keeps
every name under its heading, and may add more.
"""

import ast
import importlib
import inspect
import json
import re
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

# Every release is surveyed on the same files, so that it has cause to give the same keys.
FILES = Path(__file__).resolve().with_name("0.1.0")

# Those for users, with their submodules for a name that ends in a dot.
MODULES = """rossi rossi.algorithms rossi.analysis.studies rossi.distributed rossi.functions
    rossi.generators rossi.histograms rossi.lines. rossi.masses rossi.objects rossi.reconstruction
    rossi.tables rossi.units"""
SINGLE_NAMES = """rossi.read rossi.trigger rossi.analysis.export.to_parquet
    rossi.analysis.export.to_root rossi.arrays.Clusters rossi.arrays.Hits
    rossi.extras.MissingExtraError rossi.running.DamageWarning rossi.running.ProgramError"""
ROUTES = ["/", "/health", "/metrics", "/snapshot"]

# The keys of these objects are data, such as the names of lines.
MAPS = {"algorithms", "counters", "counts", "efficiencies", "histograms", "kernels", "lines"}
MAPS |= {"Hlt1SelectionID", "properties", "signals", "tables", "thresholds", "unavailable"}


class Program:
    """A built release, at work in a folder."""

    def __init__(self, build, folder):
        self.path, self.share, self.folder = build / "rossi", build / "share" / "rossi", folder

    def start(self, *arguments):
        command = [self.path, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, text=True)

    def __call__(self, *arguments):
        process = self.start(*arguments)
        output = process.communicate()[0]
        assert process.returncode == 0, arguments
        return output

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))


def to_text(names):
    return "".join(f"{heading}: {' '.join(names[heading])}".rstrip() + "\n" for heading in names)


def from_text(text):
    rows = (line.partition(":") for line in text.splitlines())
    return {heading: members.split() for heading, _, members in rows}


def command_names(rossi):
    """An option that takes a value ends in =."""
    commands = re.findall(r"^  ([a-z]+)  +[A-Z]", rossi("--help"), re.MULTILINE)
    names = {"commands": commands}
    for command in commands:
        options = re.findall(r"^  (--[a-z0-9-]+)( \S)?", rossi(command, "--help"), re.MULTILINE)
        names[f"options {command}"] = sorted({name + "=" * bool(value) for name, value in options})
    return names


def algorithm_names(rossi):
    described = rossi.json("algorithms")
    names = {"flags": described["flags"]}
    for algorithm in described["algorithms"]:
        for part in ("inputs", "outputs", "properties"):
            if members := [f"{member['name']}/{member['type']}" for member in algorithm[part]]:
                names[f"{part} {algorithm['name']}"] = members
        if monitors := algorithm["monitors"]:
            names[f"monitors {algorithm['name']}"] = monitors
    for name, table in described["tables"].items():
        names[f"columns {name}"] = [column["name"] for column in table["columns"]]
    return names


def sequence_names(rossi):
    """Also what --set can change in the standard menu."""
    names = {}
    for name in sorted(path.stem for path in (rossi.share / "sequences").glob("*.yaml")):
        resolved = rossi.json("inspect", name, "--configuration")
        names[f"lines {name}"] = [line["name"] for line in resolved["lines"]]
        for instance in resolved["algorithms"] if name == "hlt1_pp" else []:
            if instance.get("properties"):
                names[f"settings {instance['name']}"] = list(instance["properties"])
    return names


def keys_of(value, path=()):
    """Each key by its path, with * for one that is data."""
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, path)}
    keys = set()
    for key, member in value.items() if isinstance(value, dict) else []:
        is_data = key.isdigit() or (path and path[-1] in MAPS and "name" not in value)
        inner = (*path, "*" if is_data or path[-1:] == ("categories",) else key)
        keys |= {".".join(inner)} | keys_of(member, inner)
    return keys


def json_names(answers):
    return {f"json {name}": sorted(keys_of(answer)) for name, answer in answers.items()}


def file_command_names(rossi):
    events, output, folder = FILES / "events.mdf", FILES / "output.mdf", rossi.folder
    (folder / "points.csv").write_text("x,y,layer,weight\n0,0,0,5\n1,0,0,3\n")
    (folder / "pixels.csv").write_text("cluster,x,y,charge\n0,0,0,9000\n0,0,1,11000\n")
    cpu = ("--backend", "cpu", "--streams", 1)
    extras = ("--dump", "dump", "--histograms", "histograms", "--tuple", "Hlt1TrackMVA")
    commands = {
        "replay": (events, *cpu, "--validate", "--output", "new.mdf", *extras),
        "bench": (events, *cpu, "--repeat", 1),
        "diff": (events, *cpu, "--sequence", "velo"),
        "simulate": ("--events", 1, "--pileup", 0, "--output", "simulated.mdf"),
        "demo": (*cpu, "--events", 4, "--sequence", "velo"),
        "inspect": (output,),
        "inspect --truth": (output,),
        "inspect --configuration": ("velo",),
        "inspect --against": ("velo", "velo", "--set", "velo_tracking.hit_error_mm=0.05"),
        "algorithms": (),
        "devices": (),
        "keys": ("node",),
        "merge": (output, "--output", "merged.mdf"),
        "clue": ("points.csv", "--output=1.csv", "--dc=2", "--rhoc=4", "--deltac=2", "--deltao=5"),
        "split": ("pixels.csv", "--output=2.csv"),
    }
    if "--shard" in rossi("replay", "--help"):
        commands["replay --shard"] = ("0/2", events, *cpu, "--sequence", "velo")
        threads = ("--workers", 1, "--cluster-option", "processes=false")
        commands["distribute"] = (events, *cpu, "--sequence", "velo", *threads)
    answers = {name: rossi.json(*name.split(), *words) for name, words in commands.items()}
    compared = rossi.json("bench", "--compare", *[FILES / "bench.json"] * 2)
    answers["bench --compare"] = compared["events/s"]
    answers["OUTPUT.json"] = json.loads((folder / "new.mdf.json").read_text())
    answers["RUN.json"] = json.loads(next((folder / "histograms").iterdir()).read_text())
    tables = sorted([*folder.glob("dump/*.csv"), *folder.glob("Hlt1*.csv"), *folder.glob("?.csv")])
    headers = {path.name: path.read_text().partition("\n")[0].split(",") for path in tables}
    headers["clue"], headers["split"] = headers.pop("1.csv"), headers.pop("2.csv")
    return json_names(answers) | {f"csv {name}": header for name, header in headers.items()}


def analysis_command_names(rossi):
    events = FILES / "events.mdf"
    common = (events, "--signal", events, "--backend", "cpu", "--sequence", FILES / "sequence.py")
    tune = ("--budget", 1e6, "--line", "MyPairs", "--threshold", "MyPairs.min_pt=500:4000:2")
    tuned = rossi.json("tune", events, events, *common, *tune)
    return json_names({"report": rossi.json("report", *common), "tune": tuned})


def daemon_names(rossi):
    """A route counts if it answers with 200."""
    with socket.socket() as holder:  # which keeps the port ours, without listening
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def get(route):
            with opener.open(f"http://127.0.0.1:{port}{route}", timeout=60) as reply:
                return reply.read().decode()

        sockets = ("--input", "ipc://input", "--control", "ipc://control", "--monitor", port)
        daemon = rossi.start("daemon", *sockets, "--backend", "cpu", "--output", "d.mdf", "--json")
        try:
            orders = ["check", "configure", "start", "status"]
            answers = {f"ctl {o}": rossi.json("ctl", "ipc://control", o) for o in orders}
            answers["feed"] = rossi.json("feed", FILES / "events.mdf", "--bind", "ipc://input")
            deadline = time.monotonic() + 60
            while not json.loads(get("/snapshot")).get("run") and time.monotonic() < deadline:
                time.sleep(0.05)
            pages = {route: get(route) for route in ROUTES}
            for order in ("stop", "reset", "exit"):
                rossi("ctl", "ipc://control", order)
            answers["daemon"] = json.loads(daemon.communicate(timeout=60)[0])
        finally:
            daemon.kill()
    answers["/snapshot"] = json.loads(pages["/snapshot"])
    metrics = re.findall(r"^# TYPE (\w+) (\w+)", pages["/metrics"], re.MULTILINE)
    labels = set(re.findall(r"^(\w+)\{(\w+)=", pages["/metrics"], re.MULTILINE))
    return json_names(answers) | {
        "routes": list(pages),
        "metrics": ["/".join(metric) for metric in metrics],
        "labels": sorted("/".join(label) for label in labels),
    }


def defined_in(module):
    if hasattr(module, "__all__"):
        return module.__all__
    names = []
    for node in ast.parse(Path(module.__file__).read_text(encoding="utf-8")).body:
        targets = getattr(node, "targets", [getattr(node, "target", node)])
        for target in (item for t in targets for item in getattr(t, "elts", [t])):
            names.append(getattr(target, "id", getattr(target, "name", "_")))
    return [name for name in names if not name.startswith("_")]


def resolve(name):
    """What a dotted name stands for. A field that only instances have stands for None."""
    parent, _, last = name.rpartition(".")
    owner = resolve(parent) if parent else None
    if parent and not inspect.ismodule(owner) and last in getattr(owner, "__annotations__", ()):
        return None
    return getattr(owner, last) if hasattr(owner, last) else importlib.import_module(name)


def parameters_of(thing):
    """As in a definition, with a bare = for a default. Anything else gives None."""
    is_error = inspect.isclass(thing) and issubclass(thing, BaseException)
    if is_error or not (inspect.isroutine(thing) or inspect.isclass(thing)):
        return None
    bare = [
        p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...)
        for p in inspect.signature(thing).parameters.values()
    ]
    return str(inspect.Signature(bare))[1:-1].replace("Ellipsis", "").replace(",", "").split()


def python_names(package):
    """Needs the package on the path."""
    modules = []
    for name in MODULES.split():
        path = package.parent.joinpath(*name.split("."))
        if path.is_dir() or path.with_suffix(".py").exists():
            modules.append(name.rstrip("."))
        if name.endswith("."):
            modules += [name + file.stem for file in sorted(path.glob("[!_]*.py"))]
    things = [f"{module}.{name}" for module in modules for name in defined_in(resolve(module))]
    names = {}
    for name in things + SINGLE_NAMES.split():
        thing = resolve(name)
        members = [*vars(thing), *thing.__annotations__] if inspect.isclass(thing) else []
        for dotted in [name, *(f"{name}.{m}" for m in members if not m.startswith("_"))]:
            parameters = None if "rossi.tables" in name else parameters_of(resolve(dotted))
            if parameters is None:
                owner, _, last = dotted.rpartition(".")
                known = names.setdefault(f"python {owner}", [])
                known += [last] * (last not in known)
            else:
                names[f"call {dotted}"] = parameters
    return names


def call_still_works(old, new):
    """Whether all that fits the old parameters fits the new, with the same meaning."""

    def split(parameters):
        plain = [p for p in parameters if p != "/"]
        end = next((i for i, p in enumerate(plain) if p.startswith("*")), len(plain))
        named = {p.rstrip("="): p.endswith("=") for p in plain if not p.startswith("*")}
        stars = {p.count("*") for p in plain if p.startswith("*") and p != "*"}
        return [p.rstrip("=") for p in plain[:end]], named, stars

    (old_order, old_named, old_stars), (order, named, stars) = split(old), split(new)
    return (
        (order if 1 in old_stars else order[: len(old_order)]) == old_order
        and old_stars <= stars
        and all(name in named for name in old_named)
        and all(optional or old_named.get(name) is False for name, optional in named.items())
    )


SURVEYS = {
    "commands": command_names,
    "algorithms": lambda rossi: algorithm_names(rossi) | sequence_names(rossi),
    "results": file_command_names,
    "analysis": analysis_command_names,
    "daemon": daemon_names,
}
