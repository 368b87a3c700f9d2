"""Runs a few blocks of the reconstruction, and reads back their tables."""

from collections import defaultdict

import mdf
from conftest import read_csv


class Stages:
    """`blocks` are calls of rossi.reconstruction, and `tables` the names of further dumps."""

    def __init__(self, rossi, folder, blocks, tables=()):
        self.rossi, self.folder, self.report = rossi, folder, None
        self.sequence = folder / "stages.py"
        calls = ", ".join(f"reconstruction.{block}" for block in blocks)
        self.sequence.write_text(
            f"from rossi import Menu, reconstruction\nmenu = Menu()\nmenu.run({calls})\n"
        )
        self.dumps = [f"--dump-table={table}" for table in tables]

    def run(self, events, *options, flagged=0, degraded=0, status=0):
        """`events` is a file or a list."""
        if isinstance(events, list):
            events = mdf.write(self.folder / "in.mdf", events)
        common = ("--sequence", self.sequence, "--dump", self.folder, "--force", *self.dumps)
        self.report = self.rossi.replay_made_up(events, *common, *options, status=status)
        assert flagged is None or self.report["events_flagged"] == flagged
        assert degraded is None or self.report["events_degraded"] == degraded
        return self

    def rows(self, name):
        return read_csv(self.folder / f"{name}.csv")

    def reader(self, name, arrange=list):
        """A function like run() that gives the number of flagged events, and one dump's rows."""

        def read(events, *options, degraded=0, status=0):
            self.run(events, *options, flagged=None, degraded=degraded, status=status)
            return self.report["events_flagged"], arrange(self.rows(name))

        return read

    def by_event(self, name):
        """The rows of each event, with numbers in place of text, and lists for arrays."""
        events = defaultdict(list)
        for row in self.rows(name):
            cells = {key: [float(word) for word in text.split()] for key, text in row.items()}
            events[int(row["event"])].append(
                {key: cell[0] if len(cell) == 1 else cell for key, cell in cells.items()}
            )
        return events


def unordered(rows):
    return sorted(tuple(row.values()) for row in rows)


def damaged_copies(event, bank_type, count, random):
    """In each copy, three banks of this type are cut short or have some bytes changed."""
    copies = [event.copy() for _ in range(count)]
    for number, copy in enumerate(copies):
        copy.banks = copy.of_type(mdf.ODIN, bank_type)
        copy.set_odin(event_number=number)
        for bank in random.choices(copy.of_type(bank_type), k=3):
            payload = bytearray(bank.payload)
            if random.random() < 0.3:
                del payload[random.randrange(len(payload) + 1) :]
            for _ in range(random.choice([1, 3, 50]) if payload else 0):
                payload[random.randrange(len(payload))] = random.randrange(256)
            bank.payload = bytes(payload)
    return copies
