"""The daemon and the feeder against a client that was written from docs/protocol.md."""

import mdf
import pytest
import wire
from daq import small_events
from wire import ACKNOWLEDGE, BATCH, CREDIT, REFUSE, RETURN, SHARED_BATCH, header


def records(events):
    return b"".join(event.record() for event in events)


@pytest.fixture
def sender(farm):
    return wire.Sender(farm.context, farm.input)


def test_output_is_in_the_file_when_a_batch_is_acknowledged(farm, sender):
    events = small_events(90)
    daemon = farm.daemon("--credit", 5, "--batch", 4)
    assert sender.await_credit()[2:5] == (5 << 20, 4, wire.CAN_MAP)
    memory, locator = wire.shared_memory(data := records(events[60:]), token=7)
    with memory:
        sender.send_batch(1, records(events[:30]))
        sender.send_batch(
            2,
            mdf.prototype_mep(events[30:31])
            + mdf.production_mep(events[31:32])
            + records(events[32:60]),
        )
        sender.send(header(SHARED_BATCH, 3, len(data)), locator)
        answers = [sender.receive(ACKNOWLEDGE) for _ in range(3)]
    daemon.kill()
    assert [(answer.ticket, answer.count) for answer in answers] == [(1, 30), (2, 30), (3, 30)]
    assert farm.merged() == farm.replayed(farm.file(events))


def test_faulty_messages_are_refused_and_counted_and_service_goes_on(farm, sender):
    daemon, sound = farm.daemon("--max-message", 0.01), records(small_events(10))
    memory, locator = wire.shared_memory(sound, token=8)
    faults = [
        ("does not start with a header", [b""]),
        ("does not start with a header", [b"GET / HTTP/1.0" * 3]),
        ("version 2, not 1", [header(BATCH, 5, len(sound), version=2), sound]),
        ("31 bytes", [header(BATCH, 5)[:-1]]),
        ("33 bytes", [header(BATCH, 5) + b"x"]),
        ("3 frames", [header(BATCH, 5, len(sound)), sound, b""]),
        ("kind 99", [header(99, 5)]),
        ("kind 1", [header(CREDIT, 5)]),
        (f"{len(sound)} bytes, not 1", [header(BATCH, 5, 1), sound]),
        ("above the limit", [header(BATCH, 5, 5 * len(sound)), 5 * sound]),
        ("above the limit", [header(SHARED_BATCH, 5, 2**64 - 1), locator]),
        ("3 bytes, not 24", [header(SHARED_BATCH, 5, 1), b"abc"]),
        ("past the end", [header(SHARED_BATCH, 5, len(sound) + 1), locator]),
        ("past the end", [header(SHARED_BATCH, 5, 2), locator[:16] + 8 * b"\xff"]),
        ("no sound event", [header(BATCH, 5, 256), bytes(range(256))]),
    ]
    sender.await_credit()
    with memory:
        for reason, frames in faults:
            sender.send(*frames)
            refusal = sender.receive(REFUSE)
            assert reason in refusal.body.decode()
            assert refusal.ticket == (5 if frames[0].startswith(b"ROSI") else 0)
    sender.send(header(REFUSE, version=2), b"is not answered")
    sender.send_batch(6, b"")
    sender.send_batch(7, sound)
    assert [sender.receive(ACKNOWLEDGE).count for _ in range(2)] == [0, 10]
    summary = daemon.terminate()
    assert (summary["refused_messages"], summary["events_in"]) == (len(faults) + 1, 10)


@pytest.mark.parametrize("fault", ["another token", "no seal"])
def test_memory_that_cannot_be_trusted_makes_the_daemon_ask_for_copies(farm, sender, fault):
    daemon, data = farm.daemon(), records(small_events(5))
    memory, locator = wire.shared_memory(data, 9, **({"seals": 0} if fault == "no seal" else {}))
    sender.await_credit()
    with memory:
        sender.send(
            header(SHARED_BATCH, 1, len(data)), mdf.flip(locator, 8, fault == "another token")
        )
        assert sender.receive(CREDIT).flags == 0
        assert sender.receive(RETURN).ticket == 1
    assert daemon.terminate()["events_in"] == 0 and "out of reach" in daemon.log


def test_batch_without_credit_is_not_queued(farm, sender):
    daemon, data = (
        farm.daemon("--output", farm.ipc(), "--credit-batches", 1, control=True),
        records(small_events(20)),
    )
    assert sender.receive(CREDIT).count == 0
    sender.send_batch(1, data)
    assert sender.receive(RETURN).ticket == 1
    daemon.obey("configure", "start")
    sender.send_batch(2, data)  # which stays in hand, as there is no consumer
    sender.send_batch(3, data)
    assert sender.receive(REFUSE).ticket == 3


@pytest.mark.parametrize("flags", [0, wire.CAN_MAP])
def test_feeder_sends_the_file_as_it_is(farm, flags):
    path = farm.file(small_events(25), codec="zlib", with_checksum=True)
    feeder, received = farm.feeder(path, "--batch", 10), b""
    receiver = wire.Receiver(farm.context, farm.input, flags=flags)
    for count in (10, 10, 5):
        batch = receiver.next_batch()
        assert (batch.kind, batch.count) == (SHARED_BATCH if flags else BATCH, count)
        received += batch.body
        receiver.acknowledge(batch)
    assert feeder.finish()["events_acknowledged"] == 25 and received == path.read_bytes()


def test_feeder_writes_production_packets(farm):
    events = small_events(9)
    for event in events:
        event.banks[1].source = 4 << 11
    farm.feeder(farm.file(events), "--format", "mep")
    packet = wire.Receiver(farm.context, farm.input).next_batch().body
    assert packet == mdf.production_mep(events, alignment_exponent=2, event_id=1)


@pytest.mark.parametrize("credit", [{"count": 2}, {"size": 4000, "count": 50}])
def test_feeder_keeps_within_the_credit(farm, credit):
    farm.feeder(farm.file(small_events(100)), "--batch", 10)
    receiver = wire.Receiver(farm.context, farm.input, **credit)
    first, _ = receiver.next_batch(), receiver.next_batch()
    receiver.expect_no_batch()
    receiver.acknowledge(first)
    receiver.acknowledge(first)
    receiver.next_batch()
    receiver.expect_no_batch()


def test_feeder_refuses_faulty_messages_and_goes_on(farm):
    feeder = farm.feeder(farm.file(small_events(5)))
    receiver = wire.Receiver(farm.context, farm.input)
    batch = receiver.next_batch()
    faults = [b"", b"hello", header(ACKNOWLEDGE, batch.ticket, version=0), header(BATCH)]
    for fault in faults:
        receiver.send(fault)
        receiver.receive(REFUSE)
    receiver.acknowledge(batch)
    assert feeder.finish()["refused_messages"] == len(faults)


def test_returned_batch_is_no_failed_attempt_but_a_refused_one_is(farm):
    feeder = farm.feeder(farm.file(small_events(5)), "--max-attempts", 2)
    receiver, tickets = wire.Receiver(farm.context, farm.input), set()
    for answer in (RETURN, RETURN, REFUSE, RETURN, REFUSE):
        tickets.add(ticket := receiver.next_batch().ticket)
        receiver.send(header(answer, ticket), b"too\nstrange")
    assert feeder.finish(status=1)["events_set_aside"] == len(tickets) == 5
    assert "after 2 attempts: too?strange" in feeder.log


def test_feeder_never_writes_over_what_a_lost_receiver_may_be_reading(farm):
    feeder = farm.feeder(farm.file(small_events(100)), "--batch", 10)
    lost = wire.Receiver(farm.context, farm.input, count=1, flags=wire.CAN_MAP)
    batch = lost.receive(SHARED_BATCH)
    with open("/proc/{}/fd/{}".format(*wire.LOCATOR.unpack(batch.body)), "rb", 0) as memory:
        before = memory.read()
        lost.socket.close()
        feeder.await_log("lost a receiver")
        daemon = farm.daemon("--credit-batches", 1)
        assert feeder.finish()["batches_sent_again"] == 1
        memory.seek(0)
        assert memory.read() == before
    assert daemon.terminate()["events_in"] == 100
