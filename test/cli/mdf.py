"""Reads, writes and tampers with MDF and MEP files. It shares no code with the program.

events = mdf.read(samples / "minbias.mdf")
events[3].remove(mdf.SCIFI)
events[4].set_odin(run=7, event_type=4)
mdf.write(tmp_path / "tampered.mdf", events)
"""

import lzma
import struct
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path

RICH, MUON, ODIN, DECISIONS, ECAL_PACKED = 9, 13, 16, 17, 21
TRUE_PARTICLES, TRUE_VERTICES, TAE_HEADER, ROUTING_BITS, SELECTIONS, LUMINOSITY = (
    32,
    33,
    48,
    53,
    54,
    56,
)
VELO_PIXELS, SCIFI, UT, VELO_CLUSTERS, CALO, PLUME, FRAGMENT_MISSING = 63, 64, 66, 73, 77, 84, 92
TRUE_CHAIN, SIMULATION_STAMP = 31, 51

HEADER = struct.Struct("<4I4B4I3I")
BANK_HEADER = struct.Struct("<HHBBH")
ALL_ONES = 0xFFFFFFFF

# Name: the (word, first bit, width) of each part, the least significant first.
ODIN_FIELDS = {
    6: {
        "run": [(0, 0, 32)],
        "event_type": [(1, 0, 16)],
        "orbit": [(2, 0, 32)],
        "event_number": [(4, 0, 32), (3, 0, 32)],
        "gps_time": [(6, 0, 32), (5, 0, 32)],
        "bunch": [(8, 0, 12)],
        "tae_window": [(8, 12, 3)],
        "trigger_type": [(8, 16, 3)],
        "calibration_type": [(8, 19, 2)],
        "crossing_type": [(8, 22, 2)],
        "requested_tck": [(9, 0, 32)],
    },
    7: {
        "run": [(0, 0, 32)],
        "event_type": [(1, 0, 16)],
        "gps_time": [(2, 0, 32), (3, 0, 32)],
        "requested_tck": [(4, 0, 32)],
        "bunch": [(6, 0, 12)],
        "crossing_type": [(6, 12, 2)],
        "non_zero_suppressed": [(6, 14, 1)],
        "tae_central": [(6, 15, 1)],
        "tae_window": [(6, 16, 6)],
        "trigger_type": [(6, 23, 4)],
        "tae_first": [(6, 27, 1)],
        "calibration_type": [(6, 28, 4)],
        "orbit": [(7, 0, 32)],
        "event_number": [(8, 0, 32), (9, 0, 32)],
    },
}

COMPRESSORS = {
    "zlib": (b"ZL\x08", lambda data: zlib.compress(data, 1), zlib.decompress),
    "lzma": (
        b"XZ\x00",
        lambda data: lzma.compress(data, check=lzma.CHECK_CRC32, preset=0),
        lzma.decompress,
    ),
}


def pad(data, multiple=4):
    return data + bytes(-len(data) % multiple)


def table(code, values):
    return pad(struct.pack(f"<{len(values)}{code}", *values))


@dataclass
class Bank:
    type: int
    version: int = 0
    source: int = 0
    payload: bytes = b""

    @property
    def words(self):
        return list(struct.unpack_from(f"<{len(self.payload) // 4}I", self.payload))

    def __bytes__(self):
        size = BANK_HEADER.size + len(self.payload)
        return BANK_HEADER.pack(0xCBCB, size, self.type, self.version, self.source) + pad(
            self.payload
        )


def odin_bank(version=7, **values):
    words = [0] * 10
    for name, value in values.items():
        for word, first, width in ODIN_FIELDS[version][name]:
            words[word] |= (value & (1 << width) - 1) << first
            value >>= width
    return Bank(ODIN, version, 0, table("I", words))


@dataclass
class Event:
    banks: list = field(default_factory=list)
    trigger_mask: tuple = field(default=(ALL_ONES,) * 4, compare=False)

    def of_type(self, *types):
        return [bank for bank in self.banks if bank.type in types]

    def remove(self, *types):
        self.banks = [bank for bank in self.banks if bank.type not in types]
        return self

    def copy(self):
        return replace(self, banks=[replace(bank) for bank in self.banks])

    @property
    def odin(self):
        """The fields of the ODIN bank; none unless there is one sound bank."""
        banks = self.of_type(ODIN)
        if len(banks) != 1 or banks[0].version not in ODIN_FIELDS or len(banks[0].payload) != 40:
            return {}
        words = banks[0].words
        return {
            name: sum(
                (words[word] >> first & (1 << width) - 1) << 32 * i
                for i, (word, first, width) in enumerate(parts)
            )
            for name, parts in ODIN_FIELDS[banks[0].version].items()
        }

    @property
    def number(self):
        return self.odin.get("event_number")

    def set_odin(self, **values):
        """Changes fields of the ODIN bank, which becomes one of version 7."""
        changed = odin_bank(**{**self.odin, **values})
        self.banks = [changed if bank.type == ODIN else bank for bank in self.banks]
        return self

    @property
    def accepted_lines(self):
        """The numbers, from 0, of the lines that accepted in the newest HltDecReports."""
        return [(word >> 16) - 1 for word in self.of_type(DECISIONS)[-1].words[3:] if word & 1]

    @property
    def body(self):
        return b"".join(map(bytes, self.banks))

    def record(self, **options):
        return record(self.body, self.odin.get("run", 0), self.trigger_mask, **options)


def checksum(data):
    """About 0.1 s for a sample event."""
    value = 0
    for byte in memoryview(data).cast("b"):
        value = (value + byte) * 1025 & ALL_ONES
        value ^= value >> 6
    value = value * 9 & ALL_ONES
    return (value ^ value >> 11) * 32769 & ALL_ONES


def record(body, run=0, trigger_mask=(0, 0, 0, 0), body_type=1, codec=None, with_checksum=False):
    if codec:
        tag, compress, _ = COMPRESSORS[codec]
        data = compress(body)
        body = tag + len(data).to_bytes(3, "little") + len(body).to_bytes(3, "little") + data
    size = HEADER.size + len(body)
    covered = (
        HEADER.pack(0, 0, 0, 0, bool(codec), 0x37, body_type, 0, *trigger_mask, run, 0, 0)[16:]
        + body
    )
    return struct.pack("<4I", size, size, size, checksum(covered) if with_checksum else 0) + covered


def split_records(data):
    """The bytes of each record of a sound file."""
    records, offset = [], 0
    while offset < len(data):
        sizes = set(struct.unpack_from("<3I", data, offset))
        assert len(sizes) == 1, f"no record header at byte {offset}"
        size = sizes.pop()
        assert HEADER.size <= size <= len(data) - offset, (
            f"a record of {size} bytes at byte {offset}"
        )
        records.append(data[offset : offset + size])
        offset += size
    return records


def parse_record(data):
    header, body = HEADER.unpack_from(data), data[HEADER.size :]
    if header[4]:
        body = {tag: decompress for tag, _, decompress in COMPRESSORS.values()}[body[:3]](body[9:])
    event, offset = Event(trigger_mask=header[8:12]), 0
    while offset < len(body):
        magic, size, *identity = BANK_HEADER.unpack_from(body, offset)
        assert magic == 0xCBCB and BANK_HEADER.size <= size <= len(body) - offset
        event.banks.append(Bank(*identity, body[offset + BANK_HEADER.size : offset + size]))
        offset += size + -size % 4
    return event


def read(path):
    return [parse_record(data) for data in split_records(Path(path).read_bytes())]


def write(path, events, **options):
    """Takes the options of record(), and returns the path."""
    Path(path).write_bytes(b"".join(event.record(**options) for event in events))
    return path


def train_record(events):
    """One record that holds a whole time-alignment train."""
    entries, offset = [], 0
    for crossing, event in enumerate(events, -(len(events) // 2)):
        entries += [crossing, offset, len(event.body)]
        offset += len(event.body)
    header = Bank(TAE_HEADER, payload=table("i", entries))
    return record(bytes(header) + b"".join(event.body for event in events), events[0].odin["run"])


def blocks_of(events, by_source=False):
    """For each source, its bank in every event. An empty one of type 0 fills a gap.

    `by_source` puts all types of one Run 3 source in one block, as the event builder does.
    """
    blocks = {}
    for index, event in enumerate(events):
        for bank in event.banks:
            is_run3 = by_source and bank.source >> 11
            key = bank.source if is_run3 else (bank.type, bank.source, bank.version)
            blocks.setdefault(key, [Bank(0, bank.version, bank.source)] * len(events))[index] = bank
    return list(blocks.values())


def fragment_tables(block):
    return table("B", [bank.type for bank in block]) + table(
        "H", [len(bank.payload) for bank in block]
    )


def offsets_of(pieces, start=0):
    offsets = [start]
    for piece in pieces:
        offsets.append(offsets[-1] + len(piece))
    return offsets


def prototype_mep(events, **options):
    blocks, pieces = blocks_of(events), []
    for block in blocks:
        data = b"".join(bank.payload for bank in block)
        pieces.append(
            struct.pack("<QHHI", 0, len(block), 0, len(data)) + fragment_tables(block) + data
        )
    *offsets, size = offsets_of(pieces)
    header = struct.pack("<HHIQ", len(blocks), len(events), 0, size)
    header += table("H", [block[0].source for block in blocks])
    header += table("H", [block[0].version for block in blocks])
    return record(header + table("I", offsets) + b"".join(pieces), body_type=2, **options)


def production_mep(events, alignment_exponent=3, event_id=0, by_source=False):
    blocks, pieces = blocks_of(events, by_source), []
    for block in blocks:
        rest = fragment_tables(block) + b"".join(
            pad(bank.payload, 1 << alignment_exponent) for bank in block
        )
        first = block[0]
        header = struct.pack(
            "<HHIQHBB",
            0x40CE,
            len(block),
            20 + len(rest),
            event_id,
            first.source,
            alignment_exponent,
            first.version,
        )
        pieces.append(pad(header + rest))
    sources = table("H", [block[0].source for block in blocks])
    *offsets, size = offsets_of(pieces, 8 + len(sources) + 4 * len(blocks))
    header = struct.pack("<HHI", 0xCEFA, len(blocks), size // 4) + sources
    return header + table("I", [offset // 4 for offset in offsets]) + b"".join(pieces)


def flip(data, offset, bits=0xFF):
    """A copy of the bytes with one of them changed."""
    changed = bytearray(data)
    changed[offset] ^= bits
    return bytes(changed)
