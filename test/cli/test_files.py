"""Files as users bring them, sound or damaged, through rossi replay."""

import gzip
import json
import os
import struct
import subprocess
import threading
from dataclasses import dataclass

import mdf
import pytest

TRIGGER_BANKS = (mdf.DECISIONS, mdf.ROUTING_BITS, mdf.SELECTIONS, mdf.LUMINOSITY)

# Every event is written, and nothing is reconstructed.
SEQUENCE = """
format: 1
algorithms: [{name: all, type: all_events}]
lines:
- {name: Everything, decision: all.selected}
- {name: Error, flags: [bad_odin, error_bank]}
"""


@dataclass
class Result:
    events: list
    stderr: str
    summary: dict

    @property
    def numbers(self):
        return [event.number for event in self.events]


@pytest.fixture
def replay(rossi, tmp_path):
    """Takes names of files, or the bytes of one."""
    (tmp_path / "all.yaml").write_text(SEQUENCE)

    def run(*arguments, **options):
        if isinstance(arguments[0], bytes):
            (tmp_path / "in.mdf").write_bytes(arguments[0])
            arguments = (tmp_path / "in.mdf", *arguments[1:])
        output = tmp_path / "out.mdf"
        done = rossi(
            "replay",
            *arguments,
            "--sequence",
            tmp_path / "all.yaml",
            "--output",
            output,
            "--force",
            "--json",
            **options,
        )
        if done.returncode == 2:
            return Result([], done.stderr, {})
        return Result(mdf.read(output), done.stderr, json.loads(done.stdout))

    return run


def event(number, **odin):
    banks = [
        mdf.Bank(mdf.RICH, 3, 4 << 11 | source, bytes([number]) * (number + source))
        for source in range(5)
    ]
    return mdf.Event([mdf.odin_bank(**{"run": 1, "event_number": number, **odin}), *banks])


def records(*numbers, **options):
    return b"".join(event(number).record(**options) for number in numbers)


def train(first):
    flags = [{"tae_first": 1}, {"tae_central": 1}, {}]
    return [event(first + i, tae_window=1, **flag) for i, flag in enumerate(flags)]


def inputs_of(result):
    return [written.remove(*TRIGGER_BANKS) for written in result.events]


CONTAINERS = {
    "plain": lambda events: b"".join(e.record(with_checksum=True) for e in events),
    "zlib": lambda events: b"".join(e.record(codec="zlib", with_checksum=True) for e in events),
    "mixed": lambda events: b"".join(e.record(codec=[None, "lzma"][e.number % 2]) for e in events),
    "prototype": lambda events: mdf.prototype_mep(events, with_checksum=True),
    "compressed prototype": lambda events: mdf.prototype_mep(events, codec="zlib"),
    "production": mdf.production_mep,
    "unaligned production": lambda events: mdf.production_mep(events, alignment_exponent=0),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("batch", [1, 4, 1000])
def test_every_container_gives_every_event_once(replay, container, batch):
    events = [event(1), event(2), *train(3), event(6), event(7, run=2), event(8, run=2)]
    pack = CONTAINERS[container]
    assert inputs_of(replay(pack(events[:3]) + pack(events[3:]), "--batch", batch)) == events


def test_a_sample_as_a_production_packet_is_reconstructed_alike(rossi, samples, geometry, tmp_path):
    sample = samples / "minbias_scifi_v6.mdf"
    (tmp_path / "in.mep").write_bytes(mdf.production_mep(mdf.read(sample)))
    options = (*geometry, "--sequence", "velo", "--validate", "--batch", 7)
    plain, packed = (rossi.json("replay", path, *options) for path in (sample, tmp_path / "in.mep"))
    assert plain["validation"]["tracks"]["velo"]["ghosts"]["total"] > 2000
    assert packed["validation"] == plain["validation"]


def test_the_end_of_a_run_is_no_event(replay):
    end = mdf.production_mep([mdf.Event([mdf.Bank(mdf.ODIN)])], event_id=(1 << 64) - 1)
    assert replay(mdf.production_mep([event(1)]) + end + records(2)).numbers == [1, 2]


def test_a_train_in_one_record_gives_its_crossings(replay):
    assert inputs_of(replay(mdf.train_record(train(1)) + records(4))) == [*train(1), event(4)]


def test_a_copy_of_the_header_in_a_first_bank_is_skipped(replay):
    copy = mdf.Bank(15, 16, 0, records(1)[:48])
    assert inputs_of(replay(mdf.Event([copy, *event(1).banks]).record())) == [event(1)]


def test_an_empty_file_has_no_events(replay):
    assert replay(b"").summary["events_in"] == 0


def with_size(data, size):
    return struct.pack("<3I", size, size, size) + data[12:]


def with_spare_bytes(packet):
    """The last fragment loses 8 bytes, which stay in its block."""
    return packet.replace(struct.pack("<II", mdf.RICH, 14), struct.pack("<II", mdf.RICH, 6))


PACKET = mdf.production_mep([event(2)])
DAMAGE = {
    "wrong checksum": mdf.flip(records(2, with_checksum=True), -1),
    "no record header here": mdf.flip(records(2), 5),
    "unknown header version": mdf.flip(records(2), 17),
    "unknown compression level": mdf.flip(records(2), 16),
    "unknown body type": mdf.flip(records(2), 18),
    "shorter than its header": with_size(records(2), 47),
    "above the limit": with_size(records(2), 1 << 31),
    "the file ends inside a record": with_size(records(2), 1 << 20),
    "a record is cut short": records(2)[:-9],
    "bank 1, at byte 48 of the event, lacks the magic": mdf.flip(records(2), 96),
    "runs past the end of the event": mdf.record(event(2).body[:-4]),
    "zlib data are corrupt": mdf.flip(records(2, codec="zlib"), -1),
    "unknown compression codec": mdf.flip(records(2, codec="zlib"), 48),
    "sizes of the compressed blocks": mdf.flip(records(2, codec="zlib"), 51),
    "TAEHeader": mdf.flip(mdf.train_record(train(5)), 64),
    "a packet is cut short": PACKET[:-20],
    "block 5: it lacks the magic": mdf.flip(PACKET, PACKET.rindex(b"\xce\x40")),
    "block 5: its fragments do not fit": mdf.flip(PACKET, PACKET.rindex(b"\xce\x40") + 24),
    "block 5: it is 8 bytes longer than": with_spare_bytes(mdf.production_mep([event(10)])),
    "8 bytes longer than its fragments": with_spare_bytes(mdf.prototype_mep([event(10)])),
    "shorter than its list of blocks": mdf.flip(mdf.prototype_mep([event(2)]), 49),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_located_and_costs_no_sound_event(replay, cause):
    result = replay(records(1) + DAMAGE[cause] + records(3, 4), status=1)
    assert result.numbers == [1, 3, 4]
    assert result.summary["damage"] == 1
    message = result.stderr.splitlines()[0]
    assert f"in.mdf, byte {len(records(1))}: " in message and cause in message


@pytest.mark.parametrize(("kept", "place"), [(7, "header"), (30, "record"), (100, "record")])
def test_a_cut_file_is_reported_and_the_next_is_read(replay, tmp_path, kept, place):
    following = mdf.write(tmp_path / "next.mdf", [event(3)])
    result = replay(records(1) + records(2)[:kept], following, status=1)
    assert result.numbers == [1, 3]
    assert f"in.mdf, byte {len(records(1))}: the file ends inside a {place}" in result.stderr


def test_no_number_of_faults_ends_the_reading(replay):
    result = replay(records(2)[:-9] * 2500 + records(3), status=1)
    assert (result.numbers, result.summary["damage"]) == ([3], 2500)


@pytest.mark.parametrize(
    ("data", "advice"),
    [(b"root\0\0\xf3\x5c" + bytes(300), "a ROOT file"), (gzip.compress(records(1)), "zcat")],
    ids=["root", "gzip"],
)
def test_another_format_is_named(replay, data, advice):
    assert advice in replay(data, status=1).stderr


def test_faults_of_the_detector_are_flagged_and_written(replay):
    events = [event(number) for number in range(1, 6)]
    events[0].banks.append(mdf.Bank(200, payload=b"new"))
    events[1].banks.append(mdf.Bank(mdf.FRAGMENT_MISSING, source=7 << 11))
    events[2].remove(mdf.ODIN)
    events[3].banks[0].version = 8
    events[4].banks.append(events[4].banks[0])
    result = replay(b"".join(e.record() for e in events), status=1)
    assert result.summary["damage"] == result.stderr.count("the ODIN bank is") == 3
    assert [written.accepted_lines for written in result.events][2:] == [[1]] * 3
    assert inputs_of(result) == events
    assert (result.summary["unknown_banks"], result.summary["events_flagged"]) == (1, 3)
    assert (result.summary["flags"]["bad_odin"], result.summary["flags"]["error_bank"]) == (3, 1)


@pytest.mark.parametrize("form", [lambda e: b"".join(x.record() for x in e), mdf.production_mep])
@pytest.mark.parametrize("version", [6, 7])
def test_odin_s_error_bits_flag_an_event(replay, form, version):
    """Word 7 has the detectors' status and then the error bits; in version 7 it is the orbit."""
    events = [event(number) for number in range(1, 5)]
    for number, word in enumerate((0x00FFFFFF, 1 << 24, 1 << 25, 0), 1):
        odin = events[number - 1].banks[0] = mdf.odin_bank(version, run=1, event_number=number)
        odin.payload = odin.payload[:28] + struct.pack("<I", word) + odin.payload[32:]
    result = replay(form(events), "--batch", 3)
    flagged = [0, 1, 1, 0] if version == 6 else [0] * 4
    assert [written.accepted_lines for written in result.events] == [[line] for line in flagged]
    assert inputs_of(result) == events
    counts = (result.summary[key] for key in ("odin_sync_errors", "events_flagged"))
    assert {*counts, result.summary["flags"]["bad_odin"]} == {sum(flagged)}


def test_a_list_may_be_untidy(replay, tmp_path):
    folder = tmp_path / "my data"
    folder.mkdir()
    for number, name in enumerate(["a b.mdf", "#2é.mdf", "c#.mdf", "d.mdf"], 1):
        mdf.write(folder / name, [event(number)])
    lines = [
        "\ufeffa b.mdf  ",
        "",
        "# a comment",
        "  mdf:./#2é.mdf",
        "file:c#.mdf # why",
        f"mdf:file://{folder}/d.mdf",
    ]
    (folder / "list.txt").write_bytes("\r\n".join(lines).encode())
    assert replay(folder / "list.txt", f"mdf:{folder}/d.mdf").numbers == [1, 2, 3, 4, 4]


def test_a_missing_file_is_damage_if_others_can_be_read(replay, tmp_path):
    result = replay(records(1), tmp_path / "gone.mdf", tmp_path, tmp_path / "in.mdf", status=1)
    assert result.numbers == [1, 1]
    assert "gone.mdf: No such file" in result.stderr and "it is a folder" in result.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nothing\n", "names no file"),
        ("Some notes\n", "is read as a list of files"),
        ("root://example.invalid//run.mdf\n", "copy remote files here"),
    ],
)
def test_a_list_without_a_readable_file_cannot_start(replay, text, cause):
    assert cause in replay(text.encode(), status=2).stderr


def test_a_list_that_names_itself_ends(replay):
    assert "another list" in replay(b"in.mdf\n", status=1).stderr


def test_an_output_that_a_list_names_is_not_overwritten(replay, tmp_path):
    mdf.write(tmp_path / "out.mdf", [event(1)])
    assert "also an input" in replay(b"out.mdf\n", status=2).stderr
    assert mdf.read(tmp_path / "out.mdf") == [event(1)]


def test_standard_input_is_read(replay, samples):
    with subprocess.Popen(
        ["cat", samples / "minbias.mdf", samples / "minbias.mep"], stdout=subprocess.PIPE
    ) as cat:
        assert replay("-", "--batch", 3, stdin=cat.stdout).numbers == [*range(6001, 6011)] * 2


def test_a_pipe_may_deliver_a_byte_at_a_time(replay, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)

    def trickle():
        with open(pipe, "wb", buffering=0) as file:
            for byte in records(1) + records(2)[:-9] + mdf.production_mep([event(3)]):
                file.write(bytes([byte]))

    threading.Thread(target=trickle, daemon=True).start()
    assert replay(pipe, status=1).numbers == [1, 3]
