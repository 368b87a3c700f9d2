"""Cuts written as expressions: what they compute, their thresholds, and their mistakes."""

import ctypes
import functools
import math
import operator
import random
import re

import pytest
from conftest import BUILD, ROOT, read_csv
from given_rows import Event
from rossi import ConfigurationError, Menu, objects
from rossi.functions import between, both, count, either, threshold
from rossi.units import GeV
from rossi.variables import first, ip_chi2, is_muon, muon, pt, regions, score, second, spin

HEAD = """
from rossi import Candidates, Menu
from rossi.functions import *
from rossi.variables import a, b, other, wide, small, channel, flag, sides, ends, twin, end
others = Candidates(given.others)
things = Candidates(given.things, twin=given.twins).link("end", others, by=ends[1])
things = things.link("other", others.link("other", things))
menu = Menu()
"""
SIMT = {"ROSSI_SIMT": "fibres=64,warp=32"}


def single(number):
    return ctypes.c_float(number).value


def make_events(rng, sizes=(0, 1, 15, 16, 17, 70, 3, 0, 33, 8)):
    """Values are coarse, so that many comparisons are between equals."""

    def row():
        return {
            "a": rng.randint(-8, 8) / 4,
            "b": single(rng.gauss(0, 3)),
            "other": rng.randint(-1, 12),
            "wide": rng.choice([0, 2, 3e9]),
            "small": rng.randint(-3, 3),
            "channel": rng.choice([1, 2, 60000]),
            "flag": rng.randint(0, 1),
            "sides": [rng.randint(0, 4) / 2 for _ in range(3)],
            "ends": [rng.randint(0, 12) for _ in range(2)],
        }

    rows = [{"things": n, "twins": n, "others": rng.randint(0, 12)} for n in sizes]
    return [Event({name: [row() for _ in range(n)] for name, n in each.items()}) for each in rows]


def read(text, tables, index):
    """The value of a variable such as `other.other.sides[2]`; NaN if a link leads nowhere."""
    *links, column = text.split(".")
    table = "things"
    for link in links:
        row = tables[table][index]
        if link == "twin":
            table = "twins"
            continue
        index = row["ends"][1] if link == "end" else row["other"]
        table = "others" if table == "things" else "things"
        if not 0 <= index < len(tables[table]):
            return math.nan
    name, _, cell = column.rstrip("]").partition("[")
    value = tables[table][index][name]
    return float(value[int(cell)] if cell else value)


def divide(x, y):
    return x / y if y else x * math.copysign(math.inf, y)


def keeping_nan(function):
    return lambda x, y: math.nan if math.isnan(x) or math.isnan(y) else function(y, x)


# The text of each form, what it computes, and the kinds of its operands.
NUMBERS = [
    ("({} + {})", operator.add, "nn"),
    ("({} - {})", operator.sub, "nn"),
    ("({} * {})", operator.mul, "kn"),
    ("({} / {})", divide, "nk"),
    ("({} / {})", divide, "nn"),
    ("(-{})", operator.neg, "n"),
    ("({} ** 2)", lambda x: x * x, "n"),
    ("abs({})", abs, "n"),
    ("sqrt({})", lambda x: math.sqrt(x) if x >= 0 else math.nan, "n"),
    ("minimum({}, {})", keeping_nan(min), "nn"),
    ("maximum({}, {})", keeping_nan(max), "nn"),
    ("({} + {})", operator.add, "cn"),
]
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": lambda x, y: x < y or x > y,
}
CONDITIONS = [
    *((f"({{}} {s} {{}})", f, kinds) for s, f in COMPARISONS.items() for kinds in ("nn", "nk")),
    ("between({}, {}, {})", lambda x, low, high: low < x < high, "nkk"),
    ("between({}, {}, {})", lambda x, low, high: low < x < high, "nnk"),
    *[("({} & {})", lambda x, y: x > 0 and y > 0, "cc")] * 3,
    *[("({} | {})", lambda x, y: x > 0 or y > 0, "cc")] * 3,
    *[("(~{})", lambda x: not x > 0, "c")] * 2,
]
NUMERIC_COLUMNS = ["a", "b", "other", "wide", "small", "channel", "sides[0]", "sides[2]", "ends[0]"]
PATHS = ["", "", "", "twin.", "other.", "end.", "other.other.", "other.other.twin."]


def random_tree(rng, kind, depth):
    """Its text in Python, and a function of an event's tables and a row that evaluates it."""
    if kind == "k":
        constant = rng.randint(-6, 8) / 4
        return f"({constant})", lambda *_: constant
    if depth == 0 or rng.random() < 0.1:
        if kind == "n" and rng.random() < 0.1:
            return "count(others)", lambda tables, _: float(len(tables["others"]))
        text = rng.choice(PATHS) + (rng.choice(NUMERIC_COLUMNS) if kind == "n" else "flag")
        if text.endswith(("other", "ends[0]")):  # only there are they no row numbers
            text = "twin." + text.rpartition(".")[2]
        return text, lambda *place: read(text, *place)
    form, function, kinds = rng.choice(NUMBERS if kind == "n" else CONDITIONS)
    texts, values = zip(*(random_tree(rng, each, depth - 1) for each in kinds))
    return form.format(*texts), lambda *place: single(function(*(v(*place) for v in values)))


@pytest.fixture(scope="module")
def random_cuts(given):
    rng = random.Random(5)
    events = make_events(rng)
    trees = [random_tree(rng, "c", rng.randint(1, 4)) for _ in range(200)]
    lines = "".join(
        f"menu.line('L{i}', things.where({text}))\n" for i, (text, _) in enumerate(trees)
    )
    return events, trees, *given.write(events, HEAD + lines)


def test_random_cuts_choose_the_rows_that_python_does(rossi, random_cuts):
    events, trees, folder, arguments = random_cuts
    tables = [f"--dump-table=L{i}.{o}" for i in range(len(trees)) for o in ("chosen", "selected")]
    rossi("replay", *arguments, "--dump", folder, *tables)
    mixed = 0
    for i, (text, value) in enumerate(trees):
        expected = [
            [int(value(event.tables, row) > 0) for row in range(len(event.tables["things"]))]
            for event in events
        ]
        chosen = [int(row["chosen"]) for row in read_csv(folder / f"L{i}.chosen.csv")]
        counts = [int(row["passed"]) for row in read_csv(folder / f"L{i}.selected.csv")]
        assert chosen == [passes for event in expected for passes in event], text
        assert counts == [sum(event) for event in expected], text
        mixed += 0 < sum(chosen) < len(chosen)
    assert mixed > len(trees) / 2


def test_every_back_end_chooses_the_same_rows(rossi, random_cuts):
    absent = rossi.json("devices")["unavailable"]
    for backend in ("cpu-avx2", "cpu-avx512", "simt"):
        if backend not in absent:
            rossi("diff", *random_cuts[-1], "--backend", backend, "--against=cpu-scalar", env=SIMT)


def test_log_exp_and_pair_mass_are_accurate(given):
    """`b` holds the true value. The pairs are fast and narrow, where floats tend to cancel."""
    rng = random.Random(2)
    kaon, pion = 493.677, 139.57

    def pair():
        p1, p2, versine = (single(10 ** rng.uniform(*r)) for r in ((3, 6), (3, 6), (-8, -2)))
        energies = math.hypot(p1, kaon) * math.hypot(p2, pion)
        mass = math.sqrt(kaon**2 + pion**2 + 2 * (energies - p1 * p2 * (1 - versine)))
        return {"sides": [p1, p2, versine], "b": mass}

    points = [single(rng.uniform(1.5, 30)) for _ in range(50)]
    tables = [[{"a": x, "b": f(x)} for x in points] for f in (math.log, math.exp)]
    events = [Event({"things": rows}) for rows in (*tables, [pair() for _ in range(50)])]
    sequence = f"""
from rossi.expressions import Call
mass = Call("pair_mass", sides[0], {kaon}, sides[1], {pion}, sides[2])
for name, value in (("log", log(a)), ("exp", exp(a)), ("mass", mass)):
    close = things.where(abs(value / b - 1) < 2e-6)
    menu.line(name, things.where(count(close) == 50))
menu.line("negative", things.where(log(-a) < 1e30))
"""
    assert given.decide(events, HEAD + sequence) == [{"log"}, {"exp"}, {"mass"}]


def test_event_lists_combine_as_their_filters_decide(given):
    events = [
        Event({"things": [{"a": bits & 1, "b": bits & 2}], "others": [{"a": 1}] * (bits & 4)})
        for bits in range(8)
    ]
    forms = [
        "A & B",
        "A | B",
        "~A",
        "A & ~B | C",
        "~(A | B) & C",
        "~(A & B & C)",
        "(A | B) & (A | C)",
    ]
    sequence = (
        "A, B, C = (x.selected for x in (things.where(a > 0), things.where(b > 0), others))\n"
    )
    sequence += "".join(f"menu.line({form!r}, {form})\n" for form in forms)
    sequence += "menu.line('A & ~C & B', things.where(b > 0), requires=A & ~C)\n"
    forms.append("A & ~C & B")
    truths = [{"A": bits & 1, "B": bits >> 1 & 1, "C": bits >> 2} for bits in range(8)]
    expected = [{form for form in forms if eval(form, dict(truth)) & 1} for truth in truths]
    assert given.decide(events, HEAD + sequence) == expected


def test_more_than_255_candidates_still_select_the_event(given):
    events = [Event({"things": [{"a": 1}] * n}) for n in (256, 0, 512)]
    sequence = "menu.line('Any', things.where(a > 0))"
    assert given.decide(events, HEAD + sequence) == [{"Any"}, set(), {"Any"}]


def test_a_threshold_can_be_set_for_a_line_or_for_all_that_share_it(given):
    events = [Event({"things": [{"a": a, "b": 1}]}) for a in (1, 2, 3)]
    sequence = """
large = things.where(a > 1.5, name="large")
menu.line("One", large.where(b > threshold("scale", 0.1) * a))
menu.line("Two", large.where(a < 10))
"""
    decide = functools.partial(given.decide, events, HEAD + sequence)
    assert decide() == [set(), {"One", "Two"}, {"One", "Two"}]
    assert decide("--set", "large.min_a=2.5") == [set(), set(), {"One", "Two"}]
    assert decide("--set", "One.scale=0.4", "--set", "Two.max_a=3") == [
        set(),
        {"One", "Two"},
        set(),
    ]


def test_a_table_with_other_rows_cannot_be_read_as_if_it_shared_them(rossi, given):
    events = [Event({"things": [{}] * 2, "others": [{}]})]
    sequence = "menu.line('L', things.beside(twin=given.others).where(twin.a > 0))"
    _, arguments = given.write(events, HEAD + sequence)
    message = rossi("replay", *arguments, status=2).stderr
    assert "given.others does not have a row for each row of given.things" in message


def test_the_yaml_reads_like_the_python():
    menu = Menu()
    muons = both(is_muon & (pt > 1 * GeV)) & (first.muon.score > 0.5)
    menu.line("Mine", objects.displaced_pairs().where(muons, either(ip_chi2 > 9)))
    text = menu.yaml()
    assert "{min_daughter_pt: 1000, min_first_muon_score: 0.5, min_leading_ip_chi2: 9}" in text
    assert '- "fitted_tracks[second].pt > min_daughter_pt"' in text
    assert '- "muon_ids[first].score > min_first_muon_score"' in text
    assert "candidates: Mine.chosen" in text
    assert "electron_id" not in text and "ecal_decode" not in text


PYTHON_MISTAKES = {
    "no column 'spin'; did you mean": lambda: spin > 1,
    "no column 'ptt'; did you mean 'pt'": lambda: first.ptt > 1,
    "no column 'is_muon'; did you mean 'first": lambda: is_muon,
    "MuonIds has no column 'scor'; did you mean 'score'": lambda: first.muon.scor > 1,
    "could be muon.score or electron.score": lambda: first(score > 0.5),
    "nothing called 'muon'": lambda: muon.score > 0.5,
    "write & for and": lambda: (pt > 1) and (second.pt > 1),
    "between(x, low, high)": lambda: 1 < pt < 2,
    "put each comparison in brackets": lambda: pt > 2 * GeV & ip_chi2 > 9,
    "'pt' is a number, not a condition": lambda: pt,
    "is a number, not a condition": lambda: ~pt | (pt > 1),
    "is read as pt": lambda: pt[0] > 1,
    "no column 'regions'": lambda: regions[0] == 1,
    "must be a finite float": lambda: between(pt, 0, math.inf),
    "needs a number or a variable, not '2'": lambda: pt > "2",
    "True is not a condition": lambda: True,
    "given two values": lambda: (pt > threshold("t", 1)) & (pt < threshold("t", 2)),
    "count needs Table": lambda: count(3) > 1,
}


@pytest.mark.parametrize("message", PYTHON_MISTAKES)
def test_a_mistake_in_python_is_explained_at_its_line(message):
    with pytest.raises(
        ConfigurationError, match=r"test_expressions.py:\d+: .*" + re.escape(message)
    ):
        objects.displaced_pairs().where(PYTHON_MISTAKES[message]())


YAML = """format: 1
algorithms:
  - {{name: odin, type: odin_fields}}
  - name: mine
    type: select
    inputs: {{rows: odin.crossings, again: odin.crossings}}
    properties: {{least: 3}}
    cuts:
      - again[0].bunch > least
      - "{}"
"""
YAML_MISTAKES = {
    "bunsh > 1": "Crossings has no column 'bunsh'; did you mean 'bunch'?",
    "bunch > leest": "did you mean 'least'?",
    "beam1 and beam2": "combine with &, | and ~",
    "not beam1": "combine with &, | and ~",
    "1 < bunch < 5": "cannot be chained",
    "bunch": "a cut needs a condition, not a number",
    "bunch & beam1": "& needs a condition",
    "~bunch": "~ needs a condition",
    "(bunch > 1": "expected ')' at its end",
    "bunch > 1)": "expected an operator at ')'",
    "bunch = 1": "expected an operator at '= 1'",
    "bunch > > 1": "expected a number, a name or '(' at '> 1'",
    "": "expected a number, a name or '(' at its end",
    "bunch > 1e99": "expected a finite number",
    "sqr(bunch) > 1": "no function 'sqr'; did you mean 'sqrt'?",
    "min(bunch) > 1": "expected ',' and another argument",
    "agan.bunch > 1": "no input 'agan'; did you mean 'again'?",
    "rows(nothing) > 1": "no input 'nothing'",
    "again[0] > 1": "expected '.' and a column",
    "(" * 100 + "beam1" + ")" * 100: "nested too deeply",
    "pair_mass(1, 2, 3, 4, " * 32 + "1" + ")" * 32 + " > 1": "holds over 127 values at once",
    "row() > 1": "row() can only stand inside sum",
    "sum(again, bunch, 1) > 1": "between the table and the value needs a condition",
    "sum(again, least(again, 1)) > 1": "cannot stand inside one another",
    "1" + " + 1" * 3000 + " > 1": "over 4096 operations",
}


@pytest.mark.parametrize("cut", YAML_MISTAKES, ids=lambda cut: cut[:20])
def test_a_malformed_cut_in_yaml_is_refused_with_its_place(rossi, tmp_path, cut):
    (tmp_path / "my.yaml").write_text(YAML.format(cut))
    message = rossi("replay", "none.mdf", "--sequence", tmp_path / "my.yaml", status=2).stderr
    assert "my.yaml:10:9: in the cut" in message and YAML_MISTAKES[cut] in message


def test_a_misspelt_threshold_in_an_override_is_refused(rossi):
    message = rossi("replay", "none.mdf", "--set", "Hlt1TwoTrackKs.min_ptt=3", status=2).stderr
    assert "no cut of Hlt1TwoTrackKs has the threshold 'min_ptt'; did you mean 'min_pt'?" in message


def test_the_manuals_example_adds_its_line(rossi, tmp_path):
    manual = (ROOT / "docs/lines.md").read_text()
    (tmp_path / "my.py").write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    events = tmp_path / "in.mdf"
    rossi("simulate", "--process=bs2phiphi", "--events=20", "--pileup=0", "--output", events)
    options = ("--sequence", tmp_path / "my.py", "--set", "MyPhi.min_pt=1500")
    assert 0 < rossi.json("replay", events, *options)["lines"]["MyPhi"] < 20

    fragment = re.search(r"```yaml\nalgorithms:(.*?)```", manual, re.DOTALL)[1]
    menu = (BUILD / "share/rossi/sequences/hlt1_pp.yaml").read_text()
    (tmp_path / "my.yaml").write_text(menu.replace("\nlines:\n", fragment))
    assert (
        0 < rossi.json("replay", events, "--sequence", tmp_path / "my.yaml")["lines"]["MyPhi"] < 20
    )
