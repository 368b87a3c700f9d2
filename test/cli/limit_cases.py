"""Inputs at each limit, past it, and made to invite quadratic work.

Each maker writes its input to a path and returns the arguments of the command that reads it.
"""

import gzip
import os
import struct
import zlib
from collections import namedtuple

import mdf

MIB = 1 << 20
MEMORY_CAP = 512 * MIB
Refusal = namedtuple("Refusal", "make status message")


def small_event():
    return mdf.Event([mdf.odin_bank(run=1, event_number=1)])


def raw(make):
    """Inspects what `make` gives, with a sound event after it."""

    def write(path, *arguments):
        path.write_bytes(make(*arguments) + small_event().record())
        return ("inspect", path)

    return write


def with_hole(start, size, command=lambda path: ("inspect", path), end=None):
    """A file of which all but the start and the end is zeros that take no room on disk."""

    def write(path):
        path.write_bytes(start)
        os.truncate(path, size)
        with path.open("ab") as file:
            file.write(small_event().record() if end is None else end)
        return command(path)

    return write


def header(size, compressed=False, body_type=1):
    return mdf.HEADER.pack(size, size, size, 0, compressed, 0x37, body_type, 0, *[0] * 4, 1, 0, 0)


def banks_of_size(size):
    """An event's body of exactly this many bytes."""
    body = small_event().body
    count, rest = divmod(size - len(body) - 8, 1 << 15)
    filler = bytes(mdf.Bank(mdf.RICH, payload=bytes((1 << 15) - 8)))
    return body + filler * count + bytes(mdf.Bank(mdf.RICH, payload=bytes(rest)))


def compressed(pieces, body_type=1):
    blocks = {}
    for piece in pieces:
        if piece not in blocks:
            data = zlib.compress(piece, 1)
            sizes = len(data).to_bytes(3, "little") + len(piece).to_bytes(3, "little")
            blocks[piece] = b"ZL\x08" + sizes + data
    body = b"".join(blocks[piece] for piece in pieces)
    return header(mdf.HEADER.size + len(body), True, body_type) + body


def compressed_event(size):
    filler = bytes(mdf.Bank(mdf.RICH, payload=bytes((1 << 15) - 8))) * 32
    return compressed([banks_of_size(MIB + size % MIB)] + [filler] * (size // MIB - 1))


def event_of_banks(count):
    return mdf.record(small_event().body + bytes(mdf.Bank(mdf.RICH)) * (count - 1))


def train(length):
    return mdf.train_record([small_event()] * length)


def packet_of_large_event():
    banks = [mdf.Bank(mdf.RICH, 0, source, bytes(65520)) for source in range(1025)]
    return mdf.production_mep([mdf.Event(banks)])


def overlong_packet():
    packet = mdf.production_mep([small_event()])
    return packet[:4] + struct.pack("<I", 1 << 30) + packet[8:]


def show(path, *overrides):
    options = [word for override in overrides for word in ("--set", override)]
    return ("inspect", path, "--configuration", *options)


def text(make, command=show):
    def write(path, *arguments):
        path.write_text(make(*arguments))
        return command(path)

    return write


def menu(algorithms=(), lines=(), unread="0"):
    """The value of `config_id` is parsed, but not used."""
    nodes = ",\n".join(["{name: a, type: all_events}", *algorithms])
    return f"format: 1\nconfig_id: {unread}\nalgorithms: [{nodes}]\nlines: [{','.join(lines)}]\n"


def chain(count):
    """Each algorithm reads the next, so that the walk over them is as deep as it can be."""
    names = [f"{'n' * 100}{i}" for i in range(count - 1)] + ["a"]
    return [
        f"{{name: {name}, type: events_not, inputs: {{first: {source}.selected}}}}"
        for name, source in zip(names, names[1:], strict=False)
    ]


def lines(count):
    return [f"{{name: {'L' * 100}{i}, decision: a.selected}}" for i in range(count)]


def selection(cut, thresholds=(), name="s"):
    properties = ", ".join(f"{threshold}: 1" for threshold in thresholds)
    return (
        f"{{name: {name}, type: select, inputs: {{rows: a.selected}}, "
        f"properties: {{{properties}}}, cuts: ['{cut}']}}"
    )


def wide_selection(count, name="s"):
    thresholds = [f"{'t' * 20}{i}" for i in range(count - 1)]
    return selection("+".join(thresholds) + " > 0", thresholds, name)


def nested(levels):
    return menu(unread="[" * (levels - 1) + "]" * (levels - 1))


def nested_by_aliases(levels):
    steps = [f"&a{i + 1} [*a{i}]" for i in range(levels - 2)]
    return menu(unread=f"[&a0 x, {', '.join(steps)}]")


def alias_bomb(start, doublings):
    steps = [f"&a{i + 1} [*a{i}, *a{i}, *a{i}, *a{i}]" for i in range(doublings // 2)]
    return menu(unread=f"[&a0 {start}, {', '.join(steps)}]")


def anchors(count, aliases=0):
    names = [f"{'a' * 20}{i}" for i in range(count)]
    values = [f"&{name} x" for name in names] + [f"*{names[0]}"] * aliases
    return menu(unread=f"[{', '.join(values)}]")


def directives(count):
    return "".join(f"%TAG !t{i}! tag:x\n" for i in range(count)) + "---\n" + menu()


def long_tags():
    return f"%TAG !t! {'x' * MIB}\n---\n" + menu(unread="[" + "!t!x 1, " * 400_000 + "]")


def many_overrides(path, count):
    path.write_text(menu(chain(count), lines(count)))
    return show(path, *[f"{'L' * 100}{i}.prescale=0.5" for i in range(count)])


def constants_of(path):
    return show("hlt1_pp", f"two_track_classifier.network={path}")


def simulate(path):
    output = ("--output", path.with_name("simulated.mdf"), "--force")
    return ("simulate", "--hepmc", path, "--pileup", 0, "--events", 1, *output)


def hepmc(event):
    return f"HepMC::Asciiv3-START_EVENT_LISTING\n{event}HepMC::Asciiv3-END_EVENT_LISTING\n"


def pion(vertices=0, note=""):
    return hepmc(f"E 1 {vertices} 1\nA 0 {note}\nP 1 0 211 0.1 0.1 5 5 0.14 1\n")


def endless_gzipped_line(path):
    path.write_bytes(gzip.compress(b"HepMC::\nA ") + gzip.compress(b"x" * MIB) * 4096)
    return simulate(path)


def clue(path):
    output = ("--output", path.with_name("clusters.csv"), "--force", "--backend", "cpu")
    return ("clue", path, "--dc", 1, "--rhoc", 1, "--deltac", 1, "--deltao", 2, *output)


def csv_line(length):
    return "1,2,0,1".ljust(length, ",") + "\n"


PAST_LIMIT = {
    "record": Refusal(with_hole(header(64 * MIB + 1), 64 * MIB + 1), 1, "limit of 67108864"),
    "record of 4 GB": Refusal(
        with_hole(header(4000 * MIB), 4000 * MIB), 1, "reading goes on at byte 4194304000"
    ),
    "record that is cut short": Refusal(with_hole(header(128 * MIB), 64 * MIB), 1, "limit of 6710"),
    "decompressed record": Refusal(
        raw(lambda: compressed_event(64 * MIB + 4)), 1, "decompressed, above the limit of 67108864"
    ),
    "banks": Refusal(raw(lambda: event_of_banks(100_001)), 1, "banks is above the limit of 100000"),
    "train": Refusal(raw(lambda: train(128)), 1, "crossings is above the limit of 127"),
    "packet": Refusal(with_hole(overlong_packet(), 4096 * MIB), 1, "above the limit of 4294967295"),
    "decompressed packet": Refusal(
        raw(lambda: compressed([bytes(MIB)] * 1025, body_type=2)), 1, "limit of 1073741824"
    ),
    "size that is only claimed": Refusal(
        raw(lambda: header(48 + 64 * 9, True, 2) + b"ZL\x08\0\0\0\xff\xff\xff" * 64), 1, "corrupt"
    ),
    "event in a packet": Refusal(raw(packet_of_large_event), 1, "above the limit of 67108864"),
    "list of files": Refusal(with_hole(b"a.mdf\n" * 100, 16 * MIB), 2, "larger than 16777216"),
    "files in a list": Refusal(
        text(lambda: "a\n" * 8 * MIB, lambda path: ("inspect", path)), 2, "limit of 1000000"
    ),
    "batch": Refusal(text(str, lambda path: ("replay", path, "--batch", 100_001)), 2, "to 100000"),
    "configuration": Refusal(with_hole(b"", 16 * MIB + 1, show, b""), 2, "larger than 16777216"),
    "values": Refusal(text(lambda: menu(unread=f"[{'1,' * 500_000}]")), 2, "500000 values"),
    "values through aliases": Refusal(text(lambda: alias_bomb("x", 24)), 2, "500000 values"),
    "text through aliases": Refusal(text(lambda: alias_bomb("x" * MIB, 6)), 2, "16 MiB"),
    "text through tags": Refusal(text(long_tags), 2, "16 MiB"),
    "nesting": Refusal(text(lambda: nested(17)), 2, "deeper than 16 levels"),
    "endless nesting": Refusal(text(lambda: "[" * (16 * MIB)), 2, "deeper than 16 levels"),
    "nesting through aliases": Refusal(text(lambda: nested_by_aliases(17)), 2, "deeper than 16"),
    "anchors": Refusal(text(lambda: anchors(1025)), 2, "more than 1024 anchors"),
    "directives": Refusal(text(lambda: directives(17)), 2, "more than 16 %TAG directives"),
    "endless directives": Refusal(text(lambda: directives(500_000)), 2, "16 %TAG directives"),
    "algorithms": Refusal(text(lambda: menu(chain(4097))), 2, "more than 4096 algorithms"),
    "lines": Refusal(text(lambda: menu(lines=lines(4097))), 2, "more than 4096 lines"),
    "name": Refusal(text(lambda: menu([selection("1 > 0", name="n" * 129)])), 2, "1 to 128"),
    "thresholds": Refusal(text(lambda: menu([wide_selection(1025)])), 2, "more than 1024 inputs"),
    "operations": Refusal(
        text(lambda: menu([selection("1+" * 2048 + "1 > 0")])), 2, "over 4096 operations"
    ),
    "brackets": Refusal(text(lambda: menu([selection("(" * MIB)])), 2, "nested too deeply"),
    "stack": Refusal(text(lambda: menu([selection("1<1+1*(" * 50 + "1")])), 2, "over 127 values"),
    "constants": Refusal(with_hole(b"", 64 * MIB, constants_of), 2, "larger than 67108864"),
    "HepMC line": Refusal(endless_gzipped_line, 1, "longer than the limit of 1048576"),
    "HepMC event": Refusal(text(lambda: pion(MIB + 1), simulate), 1, "at most 1048576 vertices"),
    "CSV file": Refusal(with_hole(b"", 4096 * MIB, clue), 2, "larger than 4294967296"),
    "CSV line": Refusal(text(lambda: csv_line(MIB + 1), clue), 2, "limit of 1048576"),
}

AT_LIMIT = {
    "record": raw(lambda: header(64 * MIB) + banks_of_size(64 * MIB - mdf.HEADER.size)),
    "decompressed record": raw(lambda: compressed_event(64 * MIB)),
    "banks": raw(lambda: event_of_banks(100_000)),
    "train": raw(lambda: train(127)),
    "configuration": text(lambda: menu().ljust(16 * MIB, "#")),
    "nesting": text(lambda: nested(16)),
    "nesting through aliases": text(lambda: nested_by_aliases(16)),
    "anchors": text(lambda: anchors(1024)),
    "directives": text(lambda: directives(16)),
    "algorithms and lines": text(lambda: menu(chain(4096), lines(4096))),
    "thresholds": text(lambda: menu([wide_selection(1024)])),
    "HepMC": text(lambda: "\ufeff" + pion(MIB, "x" * (MIB - 5)), simulate),
    "CSV line": text(lambda: csv_line(MIB), clue),
}

# Name: a maker whose second argument scales the input, from 1 to 10, and the exit status.
QUADRATIC = {
    "records that claim the rest of the file": (raw(lambda n: header(64 * MIB) * 500 * n), 1),
    "records that overlap": (raw(lambda n: header(MIB // 32 + 4) * 1250 * n), 1),
    "packet headers without blocks": (
        raw(lambda n: struct.pack("<HHI", 0xCEFA, 0xFFFF, 1 << 17) * 60_000 * n),
        1,
    ),
    "bytes that are all the same": (raw(lambda n: b"\1" * (MIB // 4) * n), 1),
    "packets of one event": (raw(lambda n: mdf.production_mep([small_event()]) * 4000 * n), 0),
    "aliases of many anchors": (text(lambda n: anchors(100 * n, 8000 * n)), 0),
    "algorithms, lines and overrides": (lambda path, n: many_overrides(path, 150 * n), 0),
    "thresholds": (text(lambda n: menu([wide_selection(100 * n, f"s{i}") for i in range(10)])), 0),
    "CSV fields": (
        text(
            lambda n: (
                "x,y,layer,weight"
                + ",a" * 50_000 * n
                + "\n"
                + ("1,2,0,1" + ",a" * 50_000 * n + "\n") * 3
            ),
            clue,
        ),
        0,
    ),
}
