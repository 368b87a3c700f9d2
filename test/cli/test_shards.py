"""The shards of any input, put together in their order, are one replay of it."""

import json
import os
import random
import subprocess
from collections import Counter

import mdf
import pytest
from daq import LIGHT_SEQUENCE, small_events

COUNTS = ("events_in", "events_accepted", "events_flagged", "damage", "bytes_out")


@pytest.fixture
def replay(rossi, tmp_path):
    """Gives the output, the summary and the faults that are named."""
    (tmp_path / "light.yaml").write_text(LIGHT_SEQUENCE)

    def run(*arguments):
        command = [rossi.program, "replay", "--sequence", "light.yaml", "--backend", "cpu"]
        command += ["--streams=1", "--keep-all", "--output=out.mdf", "--force", "--json"]
        done = subprocess.run(
            [*command, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode in (0, 1) and "Sanitizer" not in done.stderr, done.stderr
        summary = json.loads(done.stdout)
        assert done.returncode == bool(summary["damage"])
        faults = [line for line in done.stderr.splitlines() if ", byte " in line]
        return (tmp_path / "out.mdf").read_bytes(), summary, faults

    return run


def shards_of(replay, count, *arguments):
    """Checks them against one replay, and returns their outputs."""
    whole, summary, faults = replay(*arguments)
    outputs, summaries, named = zip(
        *(replay(*arguments, "--shard", f"{index}/{count}") for index in range(count))
    )
    assert b"".join(outputs) == whole
    assert {key: sum(part[key] for part in summaries) for key in COUNTS} == {
        key: summary[key] for key in COUNTS
    }
    assert Counter(fault for part in named for fault in part) == Counter(faults)
    return outputs


def train(first, half):
    events = small_events(2 * half + 1, first=first, tae_window=half)
    events[0].set_odin(tae_first=1)
    events[half].set_odin(tae_central=1)
    return events


def in_packets(pack):
    return lambda events: b"".join(pack(events[i : i + 25]) for i in range(0, len(events), 25))


CONTAINERS = {
    "records": lambda events: b"".join(event.record() for event in events),
    "compressed": lambda events: b"".join(event.record(codec="zlib") for event in events),
    "production": in_packets(mdf.production_mep),
    "prototype": in_packets(lambda events: mdf.prototype_mep(events, codec="zlib")),
    "one packet": mdf.production_mep,
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_one_file_is_split_evenly(replay, tmp_path, container):
    (tmp_path / "in").write_bytes(CONTAINERS[container](small_events(300, first=100, size=2000)))
    sizes = [len(mdf.split_records(output)) for output in shards_of(replay, 7, "in")]
    assert all(abs(size - 300 / 7) < 3 for size in sizes), sizes


@pytest.mark.parametrize("container", CONTAINERS)
def test_no_train_is_cut_even_between_files(replay, tmp_path, container):
    events = [event for first in range(0, 90, 9) for event in train(first, 4)]
    for name, part in (("a", events[:40]), ("b", events[40:])):
        (tmp_path / name).write_bytes(CONTAINERS[container](part))
    outputs = shards_of(replay, 13, "a", "b", "--batch", 2)
    sizes = [len(mdf.split_records(output)) for output in outputs]
    assert sorted(sizes) == [0] * 3 + [9] * 10


def test_joined_trains_are_those_of_one_replay(replay, tmp_path):
    mdf.write(tmp_path / "in", [event for first in range(0, 50, 5) for event in train(first, 2)])
    assert len(mdf.split_records(b"".join(shards_of(replay, 4, "in", "--join-trains")))) == 10


def test_an_endless_train_is_still_shared_out(replay, tmp_path):
    mdf.write(tmp_path / "in", small_events(600, tae_window=1))
    assert sum(map(bool, shards_of(replay, 8, "in"))) == 7


def test_a_header_inside_a_bank_is_not_taken_for_a_record(replay, tmp_path):
    events = small_events(6)
    for event in events:
        event.banks[1].payload = CONTAINERS["records"](small_events(100, first=1000))
    mdf.write(tmp_path / "in", events)
    assert sum(map(bool, shards_of(replay, 9, "in"))) == 6


@pytest.mark.parametrize("contents", [b"", b"\0", small_events(1)[0].record()], ids=len)
def test_more_shards_than_events_or_bytes(replay, tmp_path, contents):
    (tmp_path / "in").write_bytes(contents)
    shards_of(replay, 4, "lost", "in", "lost")


def spoil(data, generator):
    at = generator.randrange(len(data))
    return generator.choice(
        [data[:at], mdf.flip(data, at), mdf.flip(data, at % 20), data + generator.randbytes(300)]
    )


@pytest.mark.parametrize("seed", range(12))
def test_each_event_and_each_fault_of_a_damaged_set_is_in_one_shard(replay, tmp_path, seed):
    generator, names = random.Random(seed), []
    for number in range(generator.randint(1, 5)):
        data = b""
        for first in range(1000 * number, 1000 * number + 600, 50):
            size = generator.choice([20, 30000])
            events = train(first, 2) + small_events(3, run=1 + first // 200, first=first, size=size)
            events[generator.randrange(8)].remove(generator.choice([mdf.ODIN, None, None]))
            piece = generator.choice(list(CONTAINERS.values()))(events)
            data += spoil(piece, generator) if generator.random() < 0.3 else piece
        (tmp_path / f"{number}").write_bytes(data)
        names += [f"{number}", *generator.sample(["lost", "empty", "root", "."], number % 3)]
    (tmp_path / "empty").touch()
    (tmp_path / "root").write_bytes(b"root\0\0\xf3\x5c" + bytes(200_000))
    shards_of(replay, generator.randint(2, 12), *names, "--batch", generator.choice([1, 5, 1000]))


@pytest.mark.parametrize("container", ["records", "production"])
def test_a_shard_reads_little_more_than_its_own_bytes(replay, tmp_path, container):
    def bytes_read():  # by this process and the children that have ended
        with open("/proc/self/io") as counters:
            return int(counters.readline().split()[1])

    size = (tmp_path / "in").write_bytes(CONTAINERS[container](small_events(500, size=60_000)))
    before = bytes_read()
    output, summary, _ = replay("in", "in", "in", "--shard", "38/60")
    assert bytes_read() - before - len(output) < size / 4
    assert summary["shard"] == {"index": 38, "count": 60, "input_bytes": 3 * size, "files": ["in"]}
    assert summary["events_in"] in (24, 25, 26)


@pytest.mark.parametrize(
    ("shard", "cause"),
    [
        *((text, "expected I/N") for text in ("3", "1/", "/4", "-1/4", "1/-4", "1/4x", "a/b")),
        ("4/4", "shards count from 0, so the last is 3/4"),
        ("0/0", "N must be from 1"),
        (f"0/{2**64 + 4}", "N must be from 1"),
    ],
)
def test_a_wrong_shard_is_refused(rossi, tmp_path, shard, cause):
    events, output = mdf.write(tmp_path / "in", small_events(1)), tmp_path / "out"
    done = rossi(
        "replay", events, "--sequence=velo", "--shard", shard, "--output", output, status=2
    )
    assert f"--shard {shard}: {cause}" in done.stderr and not output.exists()


def test_a_pipe_cannot_be_sharded(rossi, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name in ("-", tmp_path / "pipe"):
        done = rossi("replay", name, "--sequence=velo", "--shard=0/2", input="", status=2)
        assert "save it as a file first" in done.stderr
