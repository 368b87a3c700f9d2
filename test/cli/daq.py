"""Daemons and feeders for a test, on sockets of its own. All are gone when it ends."""

import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import mdf
from conftest import BUILD
from wire import ACKNOWLEDGE, PATIENCE_SECONDS, Sender

import zmq

LIGHT_SEQUENCE = """
format: 1
algorithms: [{name: all, type: all_events}]
lines:
  - {name: Half, decision: all.selected, prescale: 0.5}
  - {name: Hlt1Error, flags: [bad_odin, error_bank, bad_bank, oversized]}
"""


def small_events(count, run=1, first=1, size=200, **odin):
    """Events that cost next to nothing, each with bytes of its own."""
    return [
        mdf.Event(
            [
                mdf.odin_bank(run=run, event_number=number, **odin),
                mdf.Bank(mdf.RICH, 3, number % 3, (b"%d," % number * size)[: size + number % 7]),
            ]
        )
        for number in range(first, first + count)
    ]


def with_fault(name):
    """The environment for test/unit/daemon/faults.c."""
    preload = str(BUILD / "test/faults.so")
    return {"LD_PRELOAD": preload, "FAULT": name, "ASAN_OPTIONS": "verify_asan_link_order=0"}


def record_of(output):
    return json.loads(Path(f"{output}.json").read_text())


def journal_of(output):
    return [json.loads(line) for line in Path(f"{output}.journal").read_text().splitlines()]


def prescale(daemon, value, line="Half"):
    return daemon.obey("adjust", make=[{"kind": "prescale", "subject": line, "value": value}])


def until(condition):
    """Waits for a true value, and returns it."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


class Process:
    def __init__(self, command, folder, env=None, **options):
        self.out, self.err = folder / "stdout", folder / "stderr"
        folder.mkdir()
        with self.out.open("w") as out, self.err.open("w") as err:
            self.popen = subprocess.Popen(
                list(map(str, command)),
                stdout=out,
                stderr=err,
                env={**os.environ, **(env or {})},
                **options,
            )

    @property
    def log(self):
        return self.err.read_text()

    @property
    def alive(self):
        return self.popen.poll() is None

    def await_log(self, text):
        until(lambda: not self.alive or text in self.log)
        assert text in self.log

    def finish(self, status=0):
        """Waits for the exit, and returns the summary."""
        assert self.popen.wait(PATIENCE_SECONDS) == status, self.log
        assert "Sanitizer" not in self.log and "runtime error" not in self.log, self.log
        return json.loads(self.out.read_text() or "null")

    def terminate(self, status=0):
        self.await_log("rossi: ")
        self.popen.send_signal(signal.SIGTERM)
        return self.finish(status)

    def kill(self):
        self.popen.kill()
        self.popen.wait()


class Daemon(Process):
    def ask(self, command, **arguments):
        """Run control as docs/protocol.md describes it."""
        return self.farm.request(
            self.control, json.dumps({"version": 1, "command": command, **arguments}).encode()
        )

    def obey(self, *commands, **arguments):
        for command in commands:
            reply = self.ask(command, **arguments)
            assert reply["ok"], reply["refusal"]
        return reply

    def await_status(self, **expected):
        def match():
            status = self.ask("status")
            return expected.items() <= status.items() and status

        return until(match)


class Feed:
    """Sends one batch at a time, so that a test knows which of them follow an adjustment."""

    def __init__(self, farm, endpoint=None):
        self.sender, self.ticket = Sender(farm.context, endpoint or farm.input), 0

    def __call__(self, events, batch=None):
        records = [event.record() if isinstance(event, mdf.Event) else event for event in events]
        if not self.ticket:
            self.sender.await_credit()
        for first in range(0, len(records), batch or len(records)):
            self.ticket += 1
            self.sender.send_batch(self.ticket, b"".join(records[first:][:batch]))
            self.sender.receive(ACKNOWLEDGE)


class Farm:
    def __init__(self, rossi, folder):
        self.rossi, self.folder, self.count = rossi, folder, 0
        self.cleanup = ExitStack()
        # The path of a socket must be short.
        self.sockets = self.cleanup.enter_context(tempfile.TemporaryDirectory())
        self.context = zmq.Context()
        self.context.linger = 0
        self.cleanup.callback(self.context.destroy)
        self.input, self.output = self.ipc(), folder / "out.mdf"
        self.sequence = folder / "light.yaml"
        self.sequence.write_text(LIGHT_SEQUENCE)

    def name(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def ipc(self):
        return f"ipc://{self.sockets}/{self.name('socket')}"

    def tcp(self, host="127.0.0.1"):
        """A socket that does not listen keeps the port ours."""
        holder = self.cleanup.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return f"tcp://{host}:{holder.getsockname()[1]}"

    def file(self, events, **options):
        return mdf.write(self.folder / f"{self.name('input')}.mdf", events, **options)

    def start(self, *command, kind=Process, **options):
        process = kind(command, self.folder / self.name("process"), **options)
        self.cleanup.callback(process.kill)
        return process

    def feeder(self, path, *options, bind=None):
        return self.start(
            self.rossi.program, "feed", path, "--bind", bind or self.input, "--json", *options
        )

    def daemon(self, *options, control=False, **how):
        """Options that are given take the place of the defaults."""
        control = self.ipc() if control is True else control
        daemon = self.start(
            *(self.rossi.program, "daemon", "--input", self.input, "--output", self.output),
            *("--sequence", self.sequence, "--backend", "cpu", "--streams", 2, "--json"),
            *(("--control", control) if control else ()),
            *options,
            kind=Daemon,
            **how,
        )
        daemon.farm, daemon.control = self, control
        return daemon

    def running_daemon(self, *options, **how):
        daemon = self.daemon(*options, control=True, **how)
        daemon.obey("configure", "start")
        return daemon

    def request(self, endpoint, *frames):
        with self.context.socket(zmq.REQ) as asker:
            asker.reconnect_ivl = 10
            asker.connect(endpoint)
            asker.send_multipart(frames)
            assert asker.poll(1000 * PATIENCE_SECONDS), "no reply"
            return asker.recv_json()

    def files(self):
        return sorted(self.folder.glob("out*.mdf"))

    def merged(self, *paths):
        output = self.folder / self.name("merged")
        self.rossi("merge", *(paths or self.files()), "--output", output)
        return output.read_bytes()

    def last_record(self, stem):
        """Of the latest file that merged() or replayed() wrote."""
        numbers = [
            int(path.name.split(".")[0][len(stem) :]) for path in self.folder.glob(f"{stem}*.json")
        ]
        return record_of(self.folder / f"{stem}{max(numbers)}")

    def replayed(self, *arguments, status=0):
        output = self.folder / self.name("replayed")
        self.rossi(
            *("replay", "--sequence", self.sequence, "--backend", "cpu", "--streams", 1),
            *("--output", output, *arguments),
            status=status,
        )
        assert output.stat().st_size
        return output.read_bytes()
