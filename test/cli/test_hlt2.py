"""What LHCb's later stages need of the output: keys, and one set of HLT1's banks."""

import json
import shutil

import mdf
import pytest
import rossi as package
import wire
from daq import LIGHT_SEQUENCE, record_of, small_events
from reports import LUMINOSITY_EVENT, listed

TCK, KEY = 0x1000ABCD, 0xFEDC0123
KEYS = ("--set", f"tck={TCK:#x}", "--set", f"encoding_key={KEY}")
HLT1 = 0xF900
VERTEX_REPORTS, TRACK_REPORTS = 55, 71
REPORTS = (mdf.DECISIONS, mdf.ROUTING_BITS, mdf.SELECTIONS, mdf.LUMINOSITY)
REPORTS += (VERTEX_REPORTS, TRACK_REPORTS)


@pytest.fixture
def triggered(rossi, tmp_path):
    """Triggers events with a menu whose one line takes them all, and gives the output's path."""

    def output_of(name, events, *options, line="A", more=""):
        menu, output = tmp_path / "menu.yaml", tmp_path / f"{name}.mdf"
        menu.write_text(LIGHT_SEQUENCE.replace("Half", line).replace("0.5", "1") + more)
        path = mdf.write(tmp_path / "in.mdf", events) if isinstance(events, list) else events
        rossi("replay", path, "--sequence", menu, "--output", output, *options)
        return output

    return output_of


def first_words(path):
    return {tuple(event.of_type(mdf.DECISIONS)[0].words[:3]) for event in mdf.read(path)}


def config_id(path):
    return record_of(path)["runs"][0]["config_id"]


def test_keys_are_written_and_the_lines_keep_their_names(rossi, triggered):
    plain, keyed = triggered("plain", small_events(3)), triggered("keyed", small_events(3), *KEYS)
    assert first_words(plain) == {(0, config_id(plain), 1)}
    assert first_words(keyed) == {(KEY, TCK, 1)}
    expected = {"config_id": config_id(plain), "tck": TCK, "encoding_key": KEY}
    (decisions,) = rossi.json("inspect", keyed)["decisions"]
    assert expected.items() <= decisions.items() and decisions["lines"]["A"] == 3
    assert expected.items() <= listed(rossi, keyed)[0].items()
    assert "(TCK 0x1000abcd, encoding key 0xfedc0123)" in rossi("inspect", keyed).stdout
    assert record_of(keyed)["encoding_key"] == KEY
    events = package.read(keyed)
    assert events.decisions.fields == ["A", "Hlt1Error"] and not events.preselected[0]
    assert (events.tck[0], events.config_id[0]) == (TCK, config_id(plain))


def test_keys_come_from_yaml_python_or_an_output(triggered, tmp_path):
    events = small_events(1)
    from_yaml = triggered("yaml", events, more=f"tck: {TCK}\nencoding_key: {KEY:#x}")
    again = ("--sequence", f"{from_yaml}.yaml")
    (script := tmp_path / "my.py").write_text(
        f"from rossi import Menu\nmenu = Menu(tck={TCK})\nmenu.encoding_key = {KEY}"
    )
    from_python = triggered("python", events, "--sequence", script, "--keep-all")
    for path in (from_yaml, from_python, triggered("again", events, *again)):
        assert first_words(path) == {(KEY, TCK, 1)}
    assert first_words(triggered("zero", events, *again, "--set=tck=0")) == {(KEY, 0, 1)}
    unset = triggered("unset", events, *again, "--set=tck=default")
    assert first_words(unset) == {(KEY, config_id(unset), 1)}


@pytest.mark.parametrize("value", ["", "-1", "0x100000000", "1.5", "abc", "[1]"])
@pytest.mark.parametrize("key", ["tck", "encoding_key"])
def test_a_key_is_a_word(rossi, key, value):
    assert key in rossi("inspect", "passthrough", f"--set={key}={value}", status=2).stderr


@pytest.mark.parametrize("value", [-1, 2**32, "0x10", True])
def test_a_menu_s_key_is_a_word(value):
    with pytest.raises(package.ConfigurationError, match="tck"):
        package.Menu(tck=value)


def test_luminosity_keys_name_their_tables(rossi, tmp_path):
    events = [small_events(1, orbit=o, event_type=LUMINOSITY_EVENT)[0] for o in (0, 1)]
    path, output = mdf.write(tmp_path / "in.mdf", events), tmp_path / "out.mdf"
    keys = ("--set=luminosity_key=0xA", "--set=long_luminosity_key=0xFFFFFFFF", *KEYS)
    rossi("replay", path, *keys, "--output", output)
    banks = [event.of_type(mdf.LUMINOSITY)[0] for event in mdf.read(output)]
    assert [bank.words[0] for bank in banks] == [0xA, 0xFFFFFFFF]
    tables = record_of(output)["luminosity"]
    assert [tables[f"0x{bank.words[0]:08x}"]["size"] for bank in banks] == [88, 236]
    assert [event["luminosity"]["BCIDLow"] for event in listed(rossi, output)] == [0, 3564]
    piped = package.trigger(path, "hlt1_pp", *keys, truth=False)
    assert piped.luminosity.BCIDLow.tolist() == [0, 3564]
    assert (piped.tck[0], piped.config_id[0]) == (TCK, config_id(output))
    bare = shutil.copy(output, tmp_path / "bare.mdf")
    assert listed(rossi, bare)[0]["luminosity"] is None, "the key might stand for another layout"
    same = ("--set=luminosity_key=1", "--set=long_luminosity_key=1")
    assert "must differ" in rossi("inspect", "passthrough", *same, status=2).stderr


def names(rossi, *paths):
    done = rossi("inspect", *paths, "--candidates", "--json")
    events = json.loads(done.stdout)["events"]
    return [(event["config_id"], event["lines"][0]["name"]) for event in events], done.stderr


def test_one_tck_for_two_menus_is_told_apart_by_file_or_refused(rossi, triggered, tmp_path):
    a, b = (triggered(n, small_events(1, first=ord(n)), *KEYS, line=n) for n in "AB")
    bare = shutil.copy(b, tmp_path / "bare.mdf")
    assert names(rossi, a, b, bare) == ([(config_id(a), "A"), (config_id(b), "B"), (TCK, "1")], "")
    assert len(rossi.json("inspect", a, b, bare)["decisions"]) == 3
    merged = tmp_path / "merged.mdf"
    done = rossi("merge", a, b, "--output", merged, status=2)
    assert "TCK 0x1000abcd stands for two configurations" in done.stderr and not merged.exists()

    merged.write_bytes(a.read_bytes() + b.read_bytes())
    shutil.copy(f"{a}.yaml", f"{merged}.yaml")
    shutil.copy(f"{b}.yaml", f"{merged}.2.yaml")
    found, said = names(rossi, merged)
    assert found == [(TCK, "1")] * 2 and said.count("several configurations") == 1


@pytest.mark.parametrize(
    ("run", "options", "more"),
    [(2, (), ""), (1, ("--set=encoding_key=5",), ""), (1, (), "  - {name: C, flags: [bad_odin]}")],
    ids=["run", "key", "lines"],
)
def test_a_merged_file_tells_two_menus_under_one_tck_apart(
    rossi, triggered, tmp_path, run, options, more
):
    a = triggered("a", small_events(1), *KEYS)
    b = triggered("b", small_events(1, run, first=2), *KEYS, *options, line="B", more=more)
    merged = tmp_path / "merged.mdf"
    assert "stands for two configurations" in rossi("merge", a, b, "--output", merged).stderr
    assert names(rossi, merged) == ([(config_id(a), "A"), (config_id(b), "B")], "")


def test_a_changed_prescale_under_one_tck_costs_only_the_identifier(rossi, triggered, tmp_path):
    a = triggered("a", small_events(1), *KEYS)
    b = triggered("b", small_events(1, first=2), *KEYS, "--set=A.prescale=0.999")
    merged = tmp_path / "merged.mdf"
    assert "stands for two configurations" in rossi("merge", a, b, "--output", merged).stderr
    found, said = names(rossi, merged)
    assert found == [(TCK, "A")] * 2 and "several configurations" in said


def test_a_daemon_writes_the_tck_that_odin_asks_for(rossi, farm):
    for tck in (0xA, 0xB):  # one configuration, whose own TCK gives way
        (farm.folder / f"0x{tck:08x}.yaml").write_text(LIGHT_SEQUENCE + "tck: 9\nencoding_key: 3")
    farm.running_daemon("--configurations", farm.folder, "--keep-all", *KEYS)
    asked = (0xA, TCK, 0xB, 0)
    events = [small_events(1, first=n, requested_tck=tck)[0] for n, tck in enumerate(asked)]
    sender = wire.Sender(farm.context, farm.input)
    sender.await_credit()
    sender.send_batch(1, b"".join(event.record() for event in events))
    assert sender.receive(wire.ACKNOWLEDGE).count == len(asked)
    assert list(map(first_words, farm.files())) == [{(3, 0xA, 1)}, {(KEY, TCK, 1)}, {(3, 0xB, 1)}]
    assert all(each["named"] for each in rossi.json("inspect", *farm.files())["decisions"])


def reports(source):
    """A bank of each type. Its DecReports says that line 7 accepted."""
    payload = mdf.table("I", [0, 0, 1, 0x70111])
    return [
        mdf.Bank(kind, 12 if kind == mdf.SELECTIONS else 3, source, payload) for kind in REPORTS
    ]


@pytest.mark.parametrize("form", ["records", "compressed", "packet", "train"])
def test_only_hlt1_s_old_reports_are_dropped(rossi, triggered, tmp_path, form):
    later = [
        bank for source in (0x0200, 0xFA00, 0xFB01, 0x4000, 0x4100) for bank in reports(source)
    ]
    old = [
        bank for source in (0, 0x0100, HLT1, HLT1 + 1, 0x2000, 0x2200) for bank in reports(source)
    ]
    clean, twice = small_events(3, tae_window=1), []
    for place, event in enumerate(clean):
        event.banks[1].source = 0  # a packet has one order of sources for all its events
        event.set_odin(tae_first=place == 0, tae_central=place == 1)
        twice.append(mdf.Event([*old[:7], *event.banks, *old[7:20], *later, *old[20:]]))
        event.banks += later
    (path := tmp_path / "twice").write_bytes(
        {
            "records": b"".join(event.record() for event in twice),
            "compressed": b"".join(event.record(codec="zlib") for event in twice),
            "packet": mdf.production_mep(twice),
            "train": mdf.train_record(twice),
        }[form]
    )
    for name, options in (("single", ()), ("joined", ("--join-trains",))):
        first, second = (
            triggered(f"{name}1", clean, *options),
            triggered(f"{name}2", path, *options),
        )
        third = triggered(f"{name}3", second, *options)
        assert first.read_bytes() == second.read_bytes() == third.read_bytes()
    assert [e.banks[:-3] for e in mdf.read(tmp_path / "single2.mdf")] == [e.banks for e in clean]
    assert rossi.json("merge", first, third, "--output", tmp_path / "all.mdf")["duplicates"] == 1

    kept = triggered("kept", path, "--keep-old-reports")
    assert [event.banks[:-3] for event in mdf.read(kept)] == [event.banks for event in twice]
    assert names(rossi, kept)[0] == [(config_id(kept), "A")] * 3


def test_allen_s_output_gets_one_set_of_reports(samples, triggered):
    for event in mdf.read(triggered("again", samples / "expected/peer_output.mdf")):
        assert event.of_type(*REPORTS) == event.banks[-3:]


def test_hlt2_s_reports_are_not_taken_for_hlt1_s(rossi, triggered):
    output = triggered("out", small_events(1))
    (event,), (before,) = mdf.read(output), listed(rossi, output)
    event.banks += reports(0xFA00)
    both = mdf.write(output.with_name("both.mdf"), [event])
    shutil.copy(f"{output}.yaml", f"{both}.yaml")
    assert {**listed(rossi, both)[0], "bytes": before["bytes"]} == before
    assert rossi.json("inspect", both)["decisions"] == rossi.json("inspect", output)["decisions"]
