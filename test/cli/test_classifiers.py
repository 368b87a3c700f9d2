"""One's own networks and trees, from ONNX files, as variables of a cut."""

import random
import re

import made_models
import numpy as np
import onnx
import pytest
from given_rows import Event
from rossi import ConfigurationError, Menu, objects
from rossi.functions import classifier
from rossi.variables import ip, pt

HEAD = """
from rossi import Candidates, Menu
from rossi.functions import classifier, log
from rossi.variables import a, b, sides, small, other
things = Candidates(given.things).link("other", Candidates(given.others))
things = things.define(log_a=log(a), mass=sides[0], gap=other.b)
WHOLE, WITH_GAPS = (["log_a", second, "mass", small, sides[1]] for second in ("b", "gap"))
menu = Menu()
"""


def make_events(rng):
    """With a narrow peak far from 0, whole numbers, repeated values, and links to nowhere."""

    def row():
        return {
            "a": rng.lognormal(7, 1),
            "b": rng.normal(0, 3),
            "other": rng.integers(-2, 9),
            "small": rng.integers(0, 6),
            "sides": [rng.normal(1865, 40), rng.integers(0, 400) / 7, 0],
        }

    sizes = [{"things": n, "twins": n, "others": 9} for n in (0, 1, 15, 16, 17, 451, 500)]
    return [Event({name: [row() for _ in range(n)] for name, n in each.items()}) for each in sizes]


def tuple_of(rossi, folder, arguments, line, *options):
    rossi.replay_made_up(*arguments, "--tuple", line, "--tuple-folder", folder, "--force", *options)
    return np.genfromtxt(folder / f"{line}.csv", delimiter=",", names=True)


def test_exported_models_give_their_own_scores(rossi, given, tmp_path):
    rng = np.random.default_rng(3)
    events = make_events(rng)
    rows = tuple_of(rossi, tmp_path, given.write(events, HEAD + "menu.line('L', things)")[1], "L")
    x, with_gaps = (
        np.column_stack([rows[name] for name in ("log_a", second, "mass", "small", "sides_1")])
        for second in ("b", "gap")
    )
    assert np.isnan(with_gaps).any() and not np.isnan(x).any()
    pull = x[:, 0] - 7 + np.nan_to_num(with_gaps[:, 1], nan=4) / 3 + np.isin(x[:, 3], (1, 4))
    label = (pull - abs(x[:, 2] - 1865) / 40 + rng.normal(size=len(x)) > 0).astype(int)

    expected, sequence = {}, HEAD + "scores = {}\n"
    for kind in ("scikit_learn", "boosting_libraries", "deep_learning"):
        for name, model, scores, gaps in getattr(made_models, f"of_{kind}")(x, label, with_gaps):
            onnx.save(model, path := tmp_path / f"{name}.onnx")
            expected[name] = scores
            inputs, output = "WITH_GAPS" if gaps else "WHOLE", 1 if "three" in name else None
            sequence += f"scores['{name}'] = classifier('{path}', {inputs}, output={output})\n"
    _, arguments = given.write(events, sequence + "menu.line('L', things.define(**scores))")
    found = tuple_of(rossi, tmp_path, arguments, "L")
    misses = {name: abs(found[name] - scores).max() for name, scores in expected.items()}
    assert {name: miss for name, miss in misses.items() if not miss < 1e-5} == {}
    assert all(scores.std() > 0.01 for scores in expected.values())

    # The tuple's scores are computed on the host. Each back end must find the very same floats.
    wanted = {name: float(found[name][number]) for number, name in enumerate(expected)}
    sequence += f"for k, v in {wanted}.items(): menu.line(k, things.where(scores[k] == v))"
    _, arguments = given.write(events[:5], sequence)
    assert given.lines_everywhere(arguments) == set(expected)


def test_the_written_configuration_needs_neither_python_nor_the_file(
    rossi, beauty, tmp_path, same_on_every_back_end
):
    """The file is found beside the sequence, and its inputs may be named as in a tuple."""
    model = made_models.save_small(tmp_path / "small.onnx")
    (tmp_path / "my.py").write_text(
        "from rossi import Menu, objects\nfrom rossi.functions import classifier, cone\n"
        "pairs = objects.displaced_pairs().define(n=cone(objects.tracks(), 0.5).count())\n"
        "score = classifier('small.onnx', ['n', 'first.muon_ids.score'])\n"
        "menu = Menu()\nmenu.line('L', pairs.where(score > 1e9))"
    )
    replay = ("replay", beauty(), "--events=1", "--sequence")
    options = ("--set", "L.min_score=-1e9", "--output", tmp_path / "out.mdf")
    assert rossi.json(*replay, tmp_path / "my.py", *options)["lines"]["L"] == 1
    model.unlink()
    rossi(*replay, tmp_path / "out.mdf.yaml", env={"ROSSI_PYTHON": "/bin/false"})
    same_on_every_back_end(*replay, tmp_path / "out.mdf.yaml")
    assert (tmp_path / "same").read_bytes() == (tmp_path / "out.mdf").read_bytes()


def test_a_network_has_no_value_where_an_input_has_none(rossi, given, tmp_path):
    path = made_models.save_small(tmp_path / "small.onnx")
    line = f"menu.line('L', things.where(classifier('{path}', [b, 'gap']) > -1e30))"
    _, arguments = given.write(make_events(np.random.default_rng(4))[:5], HEAD + line)
    rows = tuple_of(rossi, tmp_path, arguments, "L")
    assert 0 < rows["chosen"].sum() < len(rows)
    assert (np.isnan(rows["score"]) == np.isnan(rows["gap"])).all()
    assert (rows["chosen"] == ~np.isnan(rows["gap"])).all()
    assert (rows["cuts_passed"] == rows["chosen"]).all()


def test_the_identifier_covers_the_weights_and_not_the_files_name(rossi, tmp_path):
    def identifier(name, change):
        menu = Menu()
        score = classifier(made_models.save_small(tmp_path / name, change), [pt, ip])
        menu.line("L", objects.tracks().where(score > 0.5))
        text = re.sub(r"model_\w+", "mine", menu.yaml())  # whose name is a hash of them too
        (tmp_path / "menu.yaml").write_text(text)
        return rossi.json("inspect", tmp_path / "menu.yaml", "--configuration")["config_id"]

    assert identifier("a.onnx", 0) == identifier("b.onnx", 0) != identifier("a.onnx", 1e-6)
    shown = rossi("inspect", tmp_path / "menu.yaml", "--against", "velo").stdout
    assert "(weights" in shown and "dense" not in shown


def test_mistakes_are_named(tmp_path):
    good = made_models.save_small(tmp_path / "good.onnx")
    (tmp_path / "cut.onnx").write_bytes(good.read_bytes()[:100])
    (tmp_path / "empty.onnx").touch()
    made_models.save_small(tmp_path / "sine.onnx", operator="Sin")
    made_models.save_small(tmp_path / "nan.onnx", np.nan)
    for name, inputs, options, message in [
        ("absent.onnx", [pt, ip], {}, "there is no file"),
        ("cut.onnx", [pt, ip], {}, "not an ONNX file, or is cut short"),
        ("empty.onnx", [pt, ip], {}, "holds no ONNX graph"),
        ("sine.onnx", [pt, ip], {}, "does not have the operator Sin"),
        ("nan.onnx", [pt, ip], {}, "holds the number nan"),
        ("good.onnx", [pt], {}, "has 2 inputs, but is given 1"),
        ("good.onnx", pt, {}, "inputs are a list"),
        ("good.onnx", [pt, ip], {"output": 1}, "give output=0 to 0"),
        ("good.onnx", [pt, "ipp"], {}, "no column 'ipp'; did you mean 'ip'"),
    ]:
        with pytest.raises(ConfigurationError, match=f"test_classifiers.py:.*{message}"):
            objects.tracks().where(classifier(tmp_path / name, inputs, **options) > 0)


def test_a_damaged_file_is_read_or_refused(tmp_path):
    rng, refused = random.Random(1), 0
    whole = made_models.save_small(tmp_path / "model.onnx").read_bytes()
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] = rng.randrange(256)
        (tmp_path / "model.onnx").write_bytes(damaged)
        try:
            classifier(tmp_path / "model.onnx", [pt, ip])
        except ConfigurationError:
            refused += 1
    assert 50 < refused < 300


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("inputs 2, result v0", "m has 2 inputs, not 1"),
        ("inputs 101, result v0", "N from 1 to 100"),
        ("inputs 1, result v1", "v1 is read before it is written"),
        ("inputs 1, v1024 = exp v0, result v0", "the cells are v0 to v1023"),
        ("inputs 1, 'v0 = dense v0 : 1 2', result v0", "v0 is read before"),
        ("inputs 1, 'v1 = dense v0 : 1', result v1", "expected a finite number at the end"),
        ("inputs 1, v1 = tree 0 v0<=1 2, result v1", "expected a finite number at the end"),
        ("inputs 1, v1 = tree 0 1 2, result v1", "expected the end of the step at '2'"),
        ("inputs 1, v1 = sin v0, result v1", "expected an operation at 'sin v0'"),
        ("inputs 1, v1 = exp v0", "expected `result`"),
    ],
)
def test_a_faulty_model_in_yaml_is_refused(rossi, tmp_path, steps, message):
    (tmp_path / "menu.yaml").write_text(
        "format: 1\nalgorithms:\n- {name: o, type: odin_fields}\n"
        "- {name: s, type: select, inputs: {rows: o.crossings}, cuts: [m(1) > 0]}\n"
        f"models: {{m: [{steps}]}}\n"
    )
    assert message in rossi("inspect", tmp_path / "menu.yaml", "--configuration", status=2).stderr
