"""--specialise gives the same bytes, and compiles each kernel once."""

import shutil
import subprocess

import pytest
from conftest import BUILD

SEQUENCE = """format: 1
algorithms:
  - {name: hits, type: velo_decode}
  - {name: few, type: velo_decode, properties: {max_words: 3000}}
  - {name: all, type: all_events}
lines: [{name: Hlt1All, decision: all.selected}, {name: Hlt1Error, flags: [oversized]}]
"""


@pytest.fixture(scope="module")
def inputs(samples, geometry, tmp_path_factory):
    sequence = tmp_path_factory.mktemp("sequence") / "small.yaml"
    sequence.write_text(SEQUENCE)
    return ("replay", samples / "minbias.mdf", *geometry, "--sequence", sequence)


@pytest.fixture(scope="module")
def plain(rossi, inputs, tmp_path_factory):
    output = tmp_path_factory.mktemp("plain") / "out.mdf"
    assert rossi.json(*inputs, "--backend", "cpu", "--output", output)["flags"]["oversized"] == 2
    return output.read_bytes()


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def test_processes_compile_once_and_give_the_same_bytes(
    rossi, inputs, plain, tmp_path, monkeypatch
):
    log = tmp_path / "compiled"
    monkeypatch.setenv("ROSSI_CC", script(tmp_path / "cc", f'echo "$*" >> {log}; exec cc "$@"'))
    monkeypatch.setenv("ROSSI_CACHE", str(tmp_path / "new" / "cache"))
    command = [rossi.program, *inputs, "--backend", "cpu", "--specialise", "--output"]
    runs = [
        subprocess.Popen([*command, tmp_path / f"{i}.mdf"], stdout=subprocess.DEVNULL)
        for i in range(8)
    ]
    assert [run.wait(600) for run in runs] == [0] * 8
    assert all((tmp_path / f"{i}.mdf").read_bytes() == plain for i in range(8))
    compiled = log.read_text().splitlines()
    assert len(compiled) == len(set(compiled)) == len(list((tmp_path / "new/cache").iterdir()))
    assert sum("velo/decode.c" in line for line in compiled) == 2
    assert sum("own.max_words=3000" in line for line in compiled) == 1

    # Only the algorithm whose property has changed is compiled again.
    summary = rossi.json(*inputs, "--backend", "cpu", "--specialise", "--set", "few.max_words=2000")
    assert summary["flags"]["oversized"] == 5
    assert len(log.read_text().splitlines()) == len(compiled) + 1


def test_without_a_compiler_the_built_kernels_run(rossi, inputs, plain, tmp_path):
    output = ("--output", tmp_path / "out.mdf")
    done = rossi(*inputs, "--backend", "cpu", "--specialise", *output, env={"ROSSI_CC": "absent"})
    assert "no compiler absent" in done.stderr and "built kernels" in done.stderr
    assert (tmp_path / "out.mdf").read_bytes() == plain


def test_a_compiler_that_fails_is_quoted_and_leaves_nothing(rossi, inputs, tmp_path):
    env = {
        "ROSSI_CC": script(tmp_path / "cc", "echo out of cheese; exit 1"),
        "ROSSI_CACHE": str(tmp_path / "cache"),
    }
    assert (
        "out of cheese"
        in rossi(*inputs, "--backend", "cpu", "--specialise", env=env, status=2).stderr
    )
    assert not list((tmp_path / "cache").iterdir())


@pytest.mark.parametrize(
    ("vendor", "compiler", "card"),
    [("cuda", "nvcc", ""), ("hip", "hipcc", "--offload-arch=gfx908")],
)
def test_a_card_needs_no_built_module(rossi, inputs, plain, tmp_path, vendor, compiler, card):
    """The stand-in runs its own kernels, but only after the real compiler has made each module."""
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")
    home = tmp_path / "home"
    home.mkdir()
    for part in ("include", "constants", "migrations"):
        (home / part).symlink_to(BUILD / "share/rossi" / part)
    env = {
        "ROSSI_HOME": str(home),
        "ROSSI_CACHE": str(tmp_path / "cache"),
        f"ROSSI_{vendor.upper()}_DRIVER": str(BUILD / f"test/stand_in/{vendor}.so"),
        f"ROSSI_{compiler.upper()}": script(tmp_path / "compile", f'exec {compiler} {card} "$@"'),
    }
    options = ("--backend", vendor, "--streams", 1, "--output", tmp_path / "out.mdf")
    assert "is missing" in rossi(*inputs, *options, env=env, status=2).stderr
    rossi(*inputs, *options, "--specialise", env=env)
    assert (tmp_path / "out.mdf").read_bytes() == plain
