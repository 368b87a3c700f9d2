"""Both ends of the wire protocol, written from docs/protocol.md. It shares no code with Rossi."""

import fcntl
import os
import struct
import time
from collections import namedtuple

import zmq

HEADER = struct.Struct("<4sHHQQII")
LOCATOR = struct.Struct("<IIQQ")
CREDIT, BATCH, SHARED_BATCH, ACKNOWLEDGE, RETURN, REFUSE, PING = range(1, 8)
CAN_MAP = 1
PATIENCE_SECONDS = 120

Message = namedtuple("Message", "kind ticket size count flags body")


def header(kind, ticket=0, size=0, count=0, flags=0, version=1):
    return HEADER.pack(b"ROSI", version, kind, ticket, size, count, flags)


def shared_memory(data, token, seals=fcntl.F_SEAL_SHRINK):
    """Returns an open file with the data, and its locator."""
    file = os.fdopen(os.memfd_create(f"rossi-{token:016x}", os.MFD_ALLOW_SEALING), "wb", 0)
    file.write(data)
    fcntl.fcntl(file, fcntl.F_ADD_SEALS, seals)
    return file, LOCATOR.pack(os.getpid(), file.fileno(), token, 0)


class End:
    """One socket, whose `route` is the frames that come before a header."""

    def __init__(self, socket):
        self.socket, self.route = socket, []

    def send(self, *frames):
        self.socket.send_multipart([*self.route, *frames])

    def receive(self, *kinds):
        """The next message of one of these kinds. Only credits and pings may come before it."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.socket.poll(1000 * max(deadline - time.monotonic(), 0)):
            frames = self.socket.recv_multipart()
            if self.socket.type == zmq.ROUTER:
                self.route = [frames.pop(0)]
            magic, version, *fields = HEADER.unpack(frames[0])
            assert (magic, version) == (b"ROSI", 1)
            message = Message(*fields, b"".join(frames[1:]))
            if message.kind in kinds:
                return message
            assert message.kind in (CREDIT, PING), message
        raise TimeoutError(f"no message of kind {kinds}")


class Sender(End):
    def __init__(self, context, endpoint):
        super().__init__(context.socket(zmq.ROUTER))
        self.socket.bind(endpoint)

    def await_credit(self):
        while not (credit := self.receive(CREDIT)).count:
            pass
        return credit

    def send_batch(self, ticket, data):
        self.send(header(BATCH, ticket, len(data)), data)


class Receiver(End):
    def __init__(self, context, endpoint, size=1 << 30, count=4, flags=0, **options):
        super().__init__(context.socket(zmq.DEALER))
        for name, value in options.items():
            setattr(self.socket, name, value)
        self.socket.connect(endpoint)
        self.send(header(CREDIT, size=size, count=count, flags=flags))

    def next_batch(self):
        message = self.receive(BATCH, SHARED_BATCH)
        if message.kind == BATCH:
            return message
        process, descriptor, token, offset = LOCATOR.unpack(message.body)
        path = f"/proc/{process}/fd/{descriptor}"
        assert f"rossi-{token:016x}" in os.readlink(path)
        with open(path, "rb") as file:
            file.seek(offset)
            return message._replace(body=file.read(message.size))

    def acknowledge(self, batch):
        self.send(header(ACKNOWLEDGE, batch.ticket, count=batch.count))

    def expect_no_batch(self):
        """Two pings show that the sender has had its turn to send."""
        for _ in range(2):
            self.receive(PING)
