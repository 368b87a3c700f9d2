"""Of a batch that ran more than once, a merged file holds and counts one copy, whole."""

import itertools
import random
from pathlib import Path

import mdf
import pytest
from daq import LIGHT_SEQUENCE, Feed, journal_of, prescale, record_of, small_events

DOUBTS = {
    "counts_may_be_too_high",
    "counts_may_be_too_low",
    "adjustments_may_differ",
    "records_uncounted",
}
ROUTED = LIGHT_SEQUENCE.replace("0.5}", "0.5, routing_bits: [3]}").replace(
    "lines:", "lines:\n  - {name: Few, decision: all.selected, prescale: 0.3, routing_bits: [4]}"
)
EVENTS = small_events(40)


def records_of(path):
    return list(mdf.split_records(path.read_bytes()))


def doubts(output):
    return DOUBTS & set(record_of(output))


def total(output, *keys):
    return sum(run[f"events_{key}"] for run in record_of(output)["runs"] for key in keys)


def whole(output):
    """Events without ODIN have no order but that of the inputs."""
    return sorted(records_of(output)), record_of(output), journal_of(output)


def forget_batches(output, keep=0):
    """As if the daemon had died between the events and their lines."""
    journal = Path(f"{output}.journal")
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:keep]))
    return output


@pytest.fixture
def killed(farm):
    """Runs a daemon on pairs of a prescale and a batch. Returns its file, which is left open."""
    farm.sequence.write_text(ROUTED)

    def run(*batches):
        stem, endpoint = farm.folder / farm.name("node"), farm.ipc()
        routes = (f"--route={bit}={stem}.{bit}.mdf" for bit in (3, 4))
        daemon = farm.running_daemon("--input", endpoint, "--output", f"{stem}.mdf", *routes)
        feed = Feed(farm, endpoint)
        for value, events in batches:
            if value is not None:
                prescale(daemon, value)
            feed(events)
        daemon.kill()
        (output,) = farm.folder.glob(f"{stem.name}_*.mdf")
        return output

    return run


def route(output, bit):
    return output.with_name(output.name.replace("_", f".{bit}_", 1))


@pytest.fixture
def merge(farm):
    def run(*inputs, status=0):
        output = farm.folder / f"{farm.name('merged')}.mdf"
        farm.rossi("merge", *inputs, "--output", output, status=status)
        return output

    return run


def test_one_copy_wins_whole_in_any_order_and_stages(farm, killed, merge):
    """The batches have gaps in their numbers, and events without ODIN. Some ran only once."""
    events = small_events(400)
    events = [events[i] for i in sorted(random.Random(2).sample(range(400), 100))]
    for event in events[3::20]:
        event.remove(mdf.ODIN)
    a, b, c, d, e = (events[first : first + 20] for first in range(0, 100, 20))
    files = (
        killed((None, a), (0.9, b), (0.1, c), (0.8, c), (1, d)),
        killed((1, a), (0.2, b), (0.6, c), (0, e)),
        forget_batches(killed((0.7, b), (1, e)), keep=2),
    )
    merged = merge(*files)
    assert not doubts(merged) and total(merged, "in") == 100
    assert total(merged, "accepted", "flagged") == len(records_of(merged))
    replayed = farm.replayed(farm.file(events), "--record", merged, status=1)
    assert sorted(mdf.split_records(replayed)) == sorted(records_of(merged))
    assert farm.last_record("replayed")["runs"] == record_of(merged)["runs"]

    for one, two, three in itertools.permutations(files):
        assert whole(merge(one, two, three)) == whole(merged)
        assert whole(merge(merge(merge(one), two), three)) == whole(merged)
    assert whole(merge(merge(*files[:2]), merge(*files[1:]), merged)) == whole(merged)


@pytest.mark.parametrize("values", [(1, 0), (0, 1)])
def test_copies_in_one_file_are_told_apart_though_one_kept_nothing(farm, killed, merge, values):
    farm.sequence.write_text(LIGHT_SEQUENCE)
    merged = merge(killed(*((value, EVENTS) for value in values)))
    assert not doubts(merged) and total(merged, "in") == 40
    assert total(merged, "accepted") == len(records_of(merged))


def test_unacknowledged_events_stay_until_their_batch_is_counted(farm, killed, merge):
    dead = forget_batches(killed((1, EVENTS[:20]), (1, EVENTS[20:])), keep=1)
    alone = merge(dead)
    assert alone.read_bytes() == dead.read_bytes() and doubts(alone) == {"records_uncounted"}
    assert (total(alone, "accepted"), record_of(alone)["records_uncounted"]) == (20, 20)
    assert "leave out 20 records" in farm.rossi("inspect", alone).stdout
    assert whole(merge(alone)) == whole(alone)

    again = killed((0.1, EVENTS[20:30]), (0.1, EVENTS[30:]))
    both = merge(dead, again)
    assert records_of(both) == records_of(dead)[:20] + records_of(again) and not doubts(both)
    assert whole(merge(again, alone)) == whole(both)


def test_file_with_no_acknowledged_batch_gives_way_through_a_merge(killed, merge):
    alone, again = merge(forget_batches(killed((1, EVENTS)))), killed((None, EVENTS))
    assert record_of(alone)["records_uncounted"] == 40
    assert whole(merge(alone, again)) == whole(merge(again))


def test_batch_whose_lines_are_not_all_written_is_not_taken_for_an_earlier_copy(killed, merge):
    events = [*EVENTS, small_events(1, first=41)[0].remove(mdf.ODIN)]
    merged = merge(forget_batches(killed((None, events), (1, events)), keep=3))
    assert total(merged, "accepted", "flagged") == len(records_of(merged)) and not doubts(merged)


def test_each_route_chooses_the_copy_that_the_output_does(killed, merge):
    copies = killed((None, EVENTS)), killed((1, EVENTS))
    assert merge(*copies).read_bytes() == copies[0].read_bytes()
    for bit in (3, 4):
        routed = merge(*(merge(route(copy, bit)) for copy in copies))
        assert routed.read_bytes() == route(copies[0], bit).read_bytes() and not doubts(routed)
        assert record_of(routed)["route"] == [bit]

    # A daemon that dies can leave a copy in only some of its files.
    with_whole = merge(route(copies[0], 4), copies[1])
    assert whole(with_whole) == whole(merge(copies[1]))
    parts = route(copies[0], 4), route(copies[1], 3)
    mixed = merge(*parts)
    assert len(records_of(mixed)) == 40 and "adjustments_may_differ" in doubts(mixed)
    assert "route" not in record_of(mixed)
    assert len(records_of(merge(merge(parts[0], route(copies[0], 3)), copies[1]))) == 40


def test_damaged_copy_gives_way_to_a_whole_one(killed, merge):
    damaged, sound = killed((None, EVENTS)), killed((1, EVENTS))
    damaged.write_bytes(b"".join(records_of(damaged)[:5]))
    assert whole(merge(damaged, sound, status=1)) == whole(merge(sound))
    assert whole(merge(merge(damaged, status=1), sound)) == whole(merge(sound))


def test_replay_is_a_copy_like_any_other(farm, killed, merge):
    adjusted, plain = killed((1, EVENTS)), farm.folder / "plain.mdf"
    farm.rossi("replay", farm.file(EVENTS), "--sequence", farm.sequence, "--output", plain)
    merged = merge(adjusted, merge(plain))
    assert (merged.read_bytes(), record_of(merged)) == (plain.read_bytes(), record_of(plain))


def test_batches_that_were_cut_in_other_places_lose_nothing(killed, merge):
    files = killed((1, EVENTS[:30])), killed((None, EVENTS[20:])), killed((None, EVENTS[:30]))
    wanted = {event.number for file in files[:2] for event in mdf.read(file)}
    merged = merge(*files[:2])
    assert [event.number for event in mdf.read(merged)] == sorted(wanted)
    assert doubts(merged) == {"counts_may_be_too_high", "adjustments_may_differ"}
    assert len(records_of(merge(merged, files[2]))) == len(wanted)


def test_events_without_a_record_are_never_superseded(farm, killed, merge):
    """They have the numbers of a batch that ran twice, but are other events."""
    others = farm.file(small_events(40, size=300))
    merged = merge(merge(others, killed((1, EVENTS))), killed((None, EVENTS)))
    assert set(records_of(others)) < set(records_of(merged))
    assert "counts_may_be_too_low" in doubts(merged)


def test_other_events_without_odin_are_no_copy(killed, merge):
    one, other = small_events(1)[0], small_events(1, first=8)[0]
    for event in (one, other):
        event.remove(mdf.ODIN)
    merged = merge(killed((1, [one]), (0, [other])))
    assert len(records_of(merged)) == total(merged, "flagged") == 2 and not doubts(merged)
