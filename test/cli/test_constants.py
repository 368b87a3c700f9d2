"""`--constants DIR` puts a folder's files in place of the shipped ones."""

import json
import shutil

import pytest
from conftest import ROOT

NAME = "long_track_matter.txt"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "new").mkdir()
    (tmp_path / "new" / NAME).write_bytes(b"\xef\xbb\xbf# mine\r\n\r\n4000 30\r\n")
    return tmp_path / "new"


def files_of(rossi, *arguments):
    nodes = rossi.json("inspect", *arguments, "--configuration")["algorithms"]
    return {
        f"{node['name']}.{key}": value["file"]
        for node in nodes
        for key, value in node["properties"].items()
        if isinstance(value, dict)
    }


def test_every_user_of_a_file_gets_the_new_one(rossi, folder):
    shipped, new = files_of(rossi, "hlt1_pp"), files_of(rossi, "hlt1_pp", "--constants", folder)
    assert list(shipped.values()).count(NAME) > 1
    assert new == {key: str(folder / NAME) if v == NAME else v for key, v in shipped.items()}


def test_a_named_file_stays_and_a_resolved_one_is_replaced(rossi, folder, tmp_path):
    other = shutil.copytree(folder, tmp_path / "other")
    (other / NAME).write_text("1 2")
    named = ("--set", f"scifi_matching.matter={other / NAME}")
    found = files_of(rossi, "hlt1_pp", *named, "--constants", folder)
    assert found["scifi_matching.matter"] == str(other / NAME)
    resolved = tmp_path / "resolved.yaml"
    for earlier in ((), ("--constants", other)):
        resolved.write_text(rossi("inspect", "hlt1_pp", "--configuration", *earlier).stdout)
        found = files_of(rossi, resolved, "--constants", folder)
        assert found["scifi_matching.matter"] == str(folder / NAME)


def test_an_outputs_configuration_repeats_it(rossi, beauty, folder, tmp_path):
    def output(name, *options):
        rossi("replay", beauty(), "--events=10", "--output", tmp_path / name, *options)
        return (tmp_path / name).read_bytes()

    new = output("new.mdf", "--constants", folder)
    assert output("again.mdf", "--sequence", tmp_path / "new.mdf.yaml") == new != output("old.mdf")


def test_a_field_reaches_the_simulator_and_the_record(rossi, folder, tmp_path):
    def run(name, *options):
        events, kept = tmp_path / name, tmp_path / f"{name}.kept"
        rossi("simulate", "--events=1", "--pileup=1", "--output", events, *options)
        rossi("replay", events, "--output", kept, *options)
        (record,) = json.loads(kept.with_suffix(".kept.json").read_text())["runs"]
        return events.read_bytes(), record["conditions"]

    shipped = run("shipped")
    assert run("same", "--constants", folder) == shipped
    lines = (ROOT / "constants/field.txt").read_text().splitlines()
    (folder / "field.txt").write_text("\n".join(lines[::2]))
    assert all(new != old for new, old in zip(run("weaker", "--constants", folder), shipped))


@pytest.mark.parametrize("name", ["collisions.txt", "particles.txt"])
def test_the_simulator_reads_the_folders_tables(rossi, folder, name):
    (folder / name).write_text("nonsense")
    done = rossi("simulate", "--constants", folder, "--output", folder / "events.mdf", status=2)
    assert str(folder / name) in done.stderr


def test_a_wrong_folder_is_refused(rossi, folder):
    def refusal(path):
        return rossi("inspect", "hlt1_pp", "--constants", path, status=2).stderr

    assert "--constants" in refusal(folder / "absent")
    assert "no file in" in refusal(folder.parent)
    (folder / NAME).write_text("1 2 3")
    assert f"--constants: {folder / NAME} holds 3 numbers" in refusal(folder)
