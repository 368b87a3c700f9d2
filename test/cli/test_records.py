"""The forms of output records: compressed, routed, and joined into trains."""

import math
import struct

import mdf
import pytest
from reports import listed, sequence

TRIGGER_BANKS = (mdf.DECISIONS, mdf.ROUTING_BITS, mdf.SELECTIONS, mdf.LUMINOSITY)
BY_BUNCH = """
for bit in (1, 2, 40):
    menu.line(f"Bit{bit}", objects.events().where(bunch == bit), routing_bits=[bit])
"""


def bare_events(path, odins):
    banks = [mdf.odin_bank(run=1, event_number=n, **odin) for n, odin in enumerate(odins)]
    return mdf.write(path, [mdf.Event([bank]) for bank in banks])


@pytest.mark.parametrize("codec", ["zlib", "lzma", "lz4", "zstd"])
def test_compressed_output_holds_the_same_events(rossi, tmp_path, codec):
    events = tmp_path / "in.mdf"
    rossi("simulate", "--process", "bs2phiphi", "--events", 2, "--seed", 4, "--output", events)
    (tmp_path / "none.yaml").write_text("{format: 1, algorithms: []}")
    options = ("--sequence", tmp_path / "none.yaml", "--keep-all", "--output")
    small, again = tmp_path / "small.mdf", tmp_path / "again.mdf"
    rossi("replay", events, *options, small, "--compress", codec, "--checksum")
    rossi("replay", small, *options, again)
    expected = mdf.read(events)
    assert [event.remove(*TRIGGER_BANKS) for event in mdf.read(again)] == expected
    for record in mdf.split_records(small.read_bytes()):
        stored, size = len(record) - 48, int.from_bytes(record[54:57], "little")
        assert stored < size and record[16] == (size // stored - 1) << 4 | 1
    if codec in mdf.COMPRESSORS:
        assert [event.remove(*TRIGGER_BANKS) for event in mdf.read(small)] == expected


def test_what_shrinks_too_little_or_too_much_is_stored(rossi, tmp_path):
    noise = b"".join(struct.pack("<d", math.sin(i) * 1e9)[:4] for i in range(10000))
    bodies = [[mdf.odin_bank(run=1), mdf.Bank(mdf.RICH, payload=p)] for p in (bytes(60000), noise)]
    path = mdf.write(tmp_path / "in.mdf", map(mdf.Event, bodies))
    options = (*sequence(tmp_path, ""), "--keep-all", "--compress", "lz4")
    rossi("replay", path, *options, "--output", tmp_path / "out.mdf")
    assert [r[16] for r in mdf.split_records((tmp_path / "out.mdf").read_bytes())] == [0, 0]


def test_routes_get_the_events_with_their_bits(rossi, tmp_path):
    path = bare_events(tmp_path / "in.mdf", [{"bunch": bunch} for bunch in (1, 2, 0, 40, 1)])
    routes = ("--route", "1=one.mdf", "--route", "2,40=two.mdf", "--route", "95=none.mdf")
    options = (*sequence(tmp_path, BY_BUNCH), *routes, "--batch", 2, "--output", "all.mdf")
    rossi("replay", path, *options, cwd=tmp_path)
    for name, numbers in {"one": [0, 4], "two": [1, 3], "none": [], "all": [0, 1, 3, 4]}.items():
        assert [event.number for event in mdf.read(tmp_path / f"{name}.mdf")] == numbers
    assert listed(rossi, tmp_path / "two.mdf")[1]["lines"][0]["name"] == "Bit40"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--route", "96=a.mdf"), "bits from 0 to 95"),
        (("--route", "1="), "bits from 0 to 95"),
        (("--route", "1=a.mdf", "--route", "2=./a.mdf", "--force"), "named as an output twice"),
        (("--route", "1=out.mdf", "--force"), "named as an output twice"),
        (("--route", "1=in.mdf", "--force"), "is also an input"),
        (("--compress", "gzip"), "choose zstd"),
        (("--tuple", "Hlt1TrackMva"), "did you mean 'Hlt1TrackMVA'"),
        (("--tuple", "Hlt1Error"), "has no candidates"),
    ],
)
def test_a_bad_option_leaves_no_file(rossi, tmp_path, options, message):
    path = bare_events(tmp_path / "in.mdf", [{}])
    done = rossi("replay", path, "--output", "out.mdf", *options, status=2, cwd=tmp_path)
    assert message in done.stderr and list(tmp_path.iterdir()) == [path]


def train(*bunches):
    window = len(bunches) // 2
    return [
        {"bunch": bunch, "tae_window": window, "tae_first": c == 0, "tae_central": c == window}
        for c, bunch in enumerate(bunches)
    ]


@pytest.mark.parametrize("batch", [2, 100])
def test_a_whole_train_with_an_accepted_crossing_is_one_record(rossi, tmp_path, batch):
    interrupted = [*train(1, 0, 0)[:2], {"bunch": 0}]
    odins = [{"bunch": 1}, *train(2, 0, 1, 0, 0), *train(0, 0, 0), *interrupted, *train(0, 0, 2)]
    path, output = bare_events(tmp_path / "in.mdf", odins), tmp_path / "out.mdf"
    options = (*sequence(tmp_path, BY_BUNCH), "--batch", batch, "--output", output)
    rossi("replay", path, *options, "--join-trains", "--checksum")
    assert [event["event"] for event in listed(rossi, output)] == [0, 1, 2, 3, 4, 5, 9, 12, 13, 14]
    records = mdf.read(output)
    assert [len(record.of_type(mdf.ODIN)) for record in records] == [1, 5, 1, 3]
    assert records[1].trigger_mask[0] == 0b110
    header, *banks = records[1].banks
    sizes = [len(mdf.Event(banks[first : first + 4]).body) for first in range(0, 20, 4)]
    entries = [number for c in range(5) for number in (c - 2, sum(sizes[:c]), sizes[c])]
    assert header == mdf.Bank(mdf.TAE_HEADER, payload=mdf.table("i", entries))
    assert len(banks[7].words) == 17, "no line accepted the second crossing"

    rossi("replay", path, *options, "--force")
    assert [event.number for event in mdf.read(output)] == [0, 1, 3, 9, 14]
