"""Results change only together with the revision, and the identifier whenever decisions can."""

import subprocess
import sys

import digests
import pytest
from conftest import BUILD, ROOT

RENEW = "If that is meant, run scripts/renew-digests."


@pytest.mark.parametrize("case", digests.CASES)
def test_results_are_the_stored_ones(rossi, request, case):
    samples = request.getfixturevalue("samples") if digests.CASES[case].real else None
    changed = digests.differences(
        digests.stored(case), digests.measure(rossi.program, case, samples)
    )
    if changed:
        heading = f"{len(changed)} results of '{case}' have changed, the earliest first. {RENEW}"
        pytest.fail("\n".join([heading, *changed]), pytrace=False)


def test_the_digests_and_the_revision_were_renewed_together(rossi):
    number, store = digests.revision()
    assert store == digests.hash_of_store(), f"test/digests/ was edited. {RENEW}"
    assert rossi.json("inspect", "velo", "--configuration")["revision"] == str(number)


def test_every_algorithm_has_rows_in_some_digest(rossi):
    seen = set()
    for name, case in digests.CASES.items():
        entries = digests.stored(name).items()
        filled = {table.split(".")[0] for table, entry in entries if not entry.startswith("0 ")}
        nodes = rossi.json("inspect", case.sequence, "--configuration")["algorithms"]
        seen |= {node["type"] for node in nodes if node["name"] in filled}
        seen |= filled & {table.split(".")[0] for table in digests.MONITORS}
    missing = {algorithm["name"] for algorithm in rossi.json("algorithms")["algorithms"]} - seen
    assert missing == {"plume_decode", "all_events"}  # no sample has its banks; no menu uses it


def test_the_same_yaml_has_another_identifier_than_in_an_earlier_release(rossi):
    output = ROOT / "test/compatibility/0.2.0/output.mdf"
    then = rossi.json("inspect", output, "--configuration")
    now = rossi.json("inspect", f"{output}.yaml", "--configuration")
    assert now["lines"][0] == then["lines"][0] and now["config_id"] != then["config_id"]


def test_a_cut_that_is_built_into_a_kernel_is_part_of_the_identifier(rossi, tmp_path):
    """The build's own command is run on the sources, with one of them edited."""
    cuts = ROOT / "device/scifi/passes.h"
    files = (BUILD / "configuration/deciding.txt").read_text().strip().split(";")

    def fingerprint(text):
        (tmp_path / "edited.h").write_text(text)
        edited = [tmp_path / "edited.h" if file == str(cuts) else file for file in files]
        script = ROOT / "python/fingerprint.py"
        subprocess.run([sys.executable, script, tmp_path / "out.h", *edited], check=True)
        return "0x" + (tmp_path / "out.h").read_text().split('"')[1]

    built = rossi.json("inspect", "velo", "--configuration")["code"]["program"]
    assert fingerprint("/* A comment. */\n" + cuts.read_text().replace("  ", "\t")) == built
    assert fingerprint(cuts.read_text().replace("6.4e6f", "6.5e6f")) != built
