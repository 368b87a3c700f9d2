"""Merging orders records, and drops nothing but exact copies and torn tails."""

import os
import random
import resource
import struct
import subprocess

import mdf
import pytest
from daq import small_events


@pytest.fixture
def merge(rossi, tmp_path):
    """Merges files with these contents. Returns the bytes and the summary."""

    def run(*contents, status=0):
        paths = [tmp_path / f"part{i}.mdf" for i in range(len(contents))]
        for path, data in zip(paths, contents):
            path.write_bytes(data)
        output = tmp_path / "all.mdf"
        summary = rossi.json("merge", *paths, "--output", output, "--force", status=status)
        return output.read_bytes(), summary

    return run


def test_order_is_by_run_then_event_and_copies_are_dropped(merge):
    events = small_events(20, run=3, first=2**32 - 10) + small_events(20, run=2**31 + 1)
    records = [event.record(codec="zlib" if event.number % 2 else None) for event in events]
    shuffled = random.Random(1).sample(records + records[5:25], 60)
    data, summary = merge(b"".join(shuffled[:30]), b"", b"".join(shuffled[30:]))
    assert data == b"".join(records) and (summary["duplicates"], summary["events_out"]) == (20, 40)


def test_different_records_of_one_event_are_all_kept_in_their_order(merge):
    versions = [small_events(1, size=size)[0].record() for size in (9, 3, 7, 5)]
    without_odin = [event.remove(mdf.ODIN).record() for event in small_events(3)]
    data, _ = merge(b"".join(versions + without_odin), b"".join(versions[::-1] + without_odin))
    assert data == b"".join(without_odin + versions)


def test_only_empty_files_give_an_empty_one(merge):
    assert merge(b"", b"")[0] == b""


@pytest.mark.parametrize("kept", [1, 3, 4, 12, 19, 20, 48, 100, -1, "zeros"])
def test_torn_tail_is_left_out(merge, kept):
    first, second, third = (event.record() for event in small_events(3))
    data, summary = merge(first + (bytes(5000) if kept == "zeros" else second[:kept]), third)
    assert data == first + third and (summary["torn_tails"], summary["damage"]) == (1, 0)


def test_other_damage_is_an_error_that_loses_no_sound_record(merge):
    first, second, third = (event.record(with_checksum=True) for event in small_events(3))
    for fault in (mdf.flip(second, 150), second[:100], mdf.production_mep(small_events(2))):
        data, summary = merge(first + fault + third, status=1)
        assert data == first + third and (summary["torn_tails"], summary["damage"]) == (0, 1)


def test_nothing_is_overwritten_and_a_missing_file_is_damage(rossi, tmp_path):
    part, output = mdf.write(tmp_path / "part.mdf", small_events(2)), tmp_path / "all.mdf"
    (tmp_path / "part.mdf.yaml").write_text("format: 1\n")
    assert "also an input" in rossi("merge", part, "--output", part, "--force", status=2).stderr
    assert (
        "lost.mdf"
        in rossi("merge", part, tmp_path / "lost.mdf", "--output", output, status=1).stderr
    )
    assert "exists" in rossi("merge", part, "--output", output, status=2).stderr
    assert output.read_bytes() == part.read_bytes()
    assert (tmp_path / "all.mdf.yaml").read_text() == "format: 1\n"


def numbered_records(numbers):
    """Faster than events, for so many."""
    record = small_events(1, first=0x0123456789ABCDEF, size=8)[0].record()
    head, _, tail = record.partition(struct.pack("<Q", 0x0123456789ABCDEF))
    return b"".join(head + struct.pack("<Q", number) + tail for number in numbers)


def test_more_records_than_memory_holds_in_more_files_than_can_be_open(rossi, tmp_path):
    count, generator = 70_000, random.Random(1)
    numbers = generator.sample([*range(count), *range(0, count, 7)], count + count // 7)
    for part in range(200):
        (tmp_path / f"{part}.mdf").write_bytes(numbered_records(numbers[part::200]))
    before = set(tmp_path.iterdir())

    def merge(**limits):
        def limit():
            for name, value in limits.items():
                resource.setrlimit(getattr(resource, name), (value, value))

        return {"preexec_fn": limit, "status": 2 if "RLIMIT_FSIZE" in limits else 0}

    arguments = ("merge", *before, "--output", tmp_path / "all")
    assert "cannot write a scratch file" in rossi(*arguments, **merge(RLIMIT_FSIZE=9999)).stderr
    assert set(tmp_path.iterdir()) == before
    assert rossi.json(*arguments, **merge(RLIMIT_NOFILE=80))["duplicates"] == count // 7
    assert (tmp_path / "all").read_bytes() == numbered_records(range(count))


def test_ten_times_the_input_takes_no_more_memory(rossi, tmp_path):
    def peak_kb(count):
        """Read once the output has begun, and while the rest of it holds the program up."""
        (tmp_path / "in").write_bytes(numbered_records(reversed(range(count))))
        command = [rossi.program, "merge", tmp_path / "in", "--output", "/dev/stdout"]
        # AddressSanitizer would hold on to freed memory.
        env = {**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=0:malloc_context_size=0"}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as merge:
            merge.stdout.read((tmp_path / "in").stat().st_size - (1 << 20))
            with open(f"/proc/{merge.pid}/status") as status:
                (peak,) = (int(line.split()[1]) for line in status if line.startswith("VmHWM"))
            assert merge.stdout.read().endswith(b"after dropping 0 duplicates.\n")
        return peak

    assert peak_kb(300_000) < peak_kb(30_000) + 1000
