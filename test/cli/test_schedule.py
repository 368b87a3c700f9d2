"""Which events each algorithm runs on, checked against every combination of filter results."""

import itertools
import random

import pytest
from rossi import EventList, Table
from rossi.graph import AND, NOT, OR, Node
from rossi.schedule import Schedule, is_logic, upstream_first


def stage(name, *sources):
    return Table(Node(name, {f"input_{i}": s for i, s in enumerate(sources)}, {}), "rows")


def event_filter(name, *sources):
    return EventList(stage(name, *sources).node, "selected")


def holds(table, event, schedule=None):
    """An event is the names of the filters that would pass it. With no schedule, all run."""
    node = table.node
    if not is_logic(node):
        return node.algorithm in event and (schedule is None or runs(table, event, schedule))
    operands = [holds(operand, event, schedule) for operand in node.inputs.values()]
    return {AND: all(operands), OR: any(operands), NOT: not operands[0]}[node.algorithm]


def runs(table, event, schedule):
    gate = schedule.gates[table.node]
    return gate is None or holds(gate, event, schedule)


def every_event(names):
    return [set(c) for size in range(len(names) + 1) for c in itertools.combinations(names, size)]


A, B = event_filter("a"), event_filter("b")
HITS = stage("hits")
TRACKS = stage("tracks", HITS)
BUSY = event_filter("busy", HITS)
DEAR = event_filter("dear", TRACKS)


@pytest.mark.parametrize(
    ("lines", "wanted", "expected"),
    [
        ([(None, DEAR)], [], lambda e: True),
        ([(A, DEAR)], [], lambda e: "a" in e),
        ([(None, DEAR & A)], [], lambda e: "a" in e),
        ([(None, DEAR | A)], [], lambda e: "a" not in e),
        ([(A & ~B, DEAR)], [], lambda e: "a" in e and "b" not in e),
        ([(A | B, ~DEAR)], [], lambda e: "a" in e or "b" in e),
        ([(A, DEAR), (B, DEAR)], [], lambda e: "a" in e or "b" in e),
        ([(A, DEAR), (None, DEAR)], [], lambda e: True),
        ([(A, DEAR)], [TRACKS], lambda e: True),
        ([(A & BUSY, DEAR)], [], lambda e: "a" in e and "busy" in e),
    ],
)
def test_tracking_runs_on_exactly_the_events_that_need_it(lines, wanted, expected):
    schedule = Schedule(lines, wanted)
    for event in every_event(["a", "b", "busy", "dear"]):
        assert runs(TRACKS, event, schedule) == expected(event), event


def test_what_a_filter_reads_is_not_gated_by_that_filter():
    schedule = Schedule([(BUSY, DEAR)], [])
    assert schedule.gates[HITS.node] is None
    assert schedule.gates[TRACKS.node] == BUSY


def test_requires_is_judged_first_even_if_it_is_dearer():
    schedule = Schedule([(DEAR, A)], [])
    assert schedule.gates[DEAR.node] is None
    assert schedule.gates[A.node] == DEAR


def random_list(rng, lists, depth):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(lists)
    first, second = (random_list(rng, lists, depth - 1) for _ in range(2))
    return rng.choice([first & second, first | second, ~first])


def random_lines(rng, filter_names):
    """Stages and filters that read each other, even combined lists, and lines made from them."""
    tables, lists = [], []
    for name in filter_names:
        sources = rng.sample(tables, min(len(tables), rng.randrange(3)))
        if lists and rng.random() < 0.2:
            sources.append(random_list(rng, lists, 1))
        tables.append(stage(f"before_{name}", *sources))
        lists.append(event_filter(name, rng.choice(tables)))
    return [
        (rng.choice([None, random_list(rng, lists, 2)]), random_list(rng, lists, 2))
        for _ in range(rng.randrange(1, 5))
    ]


@pytest.mark.parametrize("seed", range(4))
def test_skipping_changes_no_decision_and_starves_no_reader(seed):
    rng = random.Random(seed)
    for _ in range(50):
        schedule = Schedule(random_lines(rng, "abcde"), [])
        done = set()
        for node, gate in schedule.gates.items():
            before = upstream_first([*node.sources(), *([] if gate is None else [gate.node])])
            assert all(is_logic(other) or other in done for other in before)
            done.add(node)
        for event in every_event("abcde"):
            for decision in schedule.decisions:
                assert holds(decision, event, schedule) == holds(decision, event)
            for node in schedule.gates:
                if runs(Table(node, ""), event, schedule):
                    for source in node.inputs.values():
                        if isinstance(source, EventList):
                            assert holds(source, event, schedule) == holds(source, event)
                        else:
                            assert runs(source, event, schedule)
