"""The package loads under the Python that runs the tests. scripts/oldest-python makes that 3.9."""

import ast
import importlib
import sys

from conftest import PYTHON_PACKAGE, ROOT

SOURCES = sorted((PYTHON_PACKAGE / "rossi").rglob("*.py"))


def test_every_module_can_be_imported():
    names = [".".join(path.relative_to(PYTHON_PACKAGE).with_suffix("").parts) for path in SOURCES]
    assert "rossi.reconstruction" in names
    for name in names:
        importlib.import_module(name.removesuffix(".__init__"))


def test_no_annotation_needs_a_newer_python():
    """Before 3.10, `a | b` in an annotation fails unless annotations are left unevaluated."""
    for path in [*SOURCES, *(ROOT / "sequences").glob("*.py")]:
        text = path.read_text(encoding="utf-8")
        if "from __future__ import annotations" in text:
            continue
        for node in ast.walk(ast.parse(text, feature_version=(3, 9))):
            annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
            assert not annotation or "|" not in ast.unparse(annotation), f"{path}:{node.lineno}"


def test_the_menus_yaml_is_the_same_under_this_python(rossi):
    menu = rossi.json(
        "inspect",
        ROOT / "sequences/hlt1_pp.py",
        "--configuration",
        env={"ROSSI_PYTHON": sys.executable},
    )
    assert menu == rossi.json("inspect", "hlt1_pp", "--configuration")
