"""The fuzzer's side of AFL++'s fork server protocol, as afl-fuzz speaks it."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import resource
import select
import signal
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Sequence

from .processes import parent_of
from .stats import read_stats

CONTROL_FD, STATUS_FD = 198, 199
MAP_BYTES = 8 << 20
MAX_INPUT = 1 << 20
PATIENCE = 60  # seconds; only a failing test waits this long
HELLO_V1 = 0x41464C01
OLD_ENABLED, OLD_MAPSIZE, OLD_AUTODICT, OLD_SHMEM = 0x80000001, 1 << 30, 1 << 28, 1 << 24
NEW_MAPSIZE, NEW_SHMEM, NEW_AUTODICT = 0x1, 0x2, 0x800
QUIET = "symbolize=0:handle_segv=0:handle_sigbus=0:handle_abort=0:handle_sigfpe=0:handle_sigill=0"
SIGNAL_NAMES = {int(number): number.name for number in signal.Signals}
AFL_FUZZ_ENV = {
    "LD_BIND_NOW": "1",
    "AFL_MAP_SIZE": str(MAP_BYTES),
    "ASAN_OPTIONS": "abort_on_error=1:detect_leaks=0:malloc_context_size=0:"
                    f"allocator_may_return_null=1:{QUIET}",
    "UBSAN_OPTIONS": f"halt_on_error=1:abort_on_error=1:{QUIET}",
    "MSAN_OPTIONS": f"exit_code=86:abort_on_error=1:{QUIET}",
    "LSAN_OPTIONS": "exitcode=23:symbolize=0",
}

libc = ctypes.CDLL(None, use_errno=True)
libc.shmat.restype = ctypes.c_void_p
libc.shmat.argtypes = [ctypes.c_int, ctypes.c_void_p, ctypes.c_int]
libc.shmdt.argtypes = [ctypes.c_void_p]


class ProtocolError(Exception):
    """The target did something that would make afl-fuzz give up or hang."""


@dataclass(frozen=True)
class Run:
    pid: int
    outcome: str  # "exit N", "signal NAME" or "timeout"
    stdout: bytes
    coverage: bytes

    def edge_counts(self) -> list[int]:
        """Edge numbers may differ between two builds; how often edges were hit may not."""
        return sorted(self.coverage[1:].replace(b"\0", b""))

    def edges(self) -> dict[int, int]:
        """The whole map, for comparing runs of one binary: each place that is not zero."""
        return {hit.start(): hit[0][0] for hit in re.finditer(b"[^\0]", self.coverage)}


@contextlib.contextmanager
def no_core_dumps() -> Iterator[None]:
    """For processes started meanwhile. A preexec_fn would make Python fork, which is far slower."""
    limits = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_CORE, limits)


class Segment:
    """A System V shared memory segment that goes away with its last user."""

    def __init__(self, size: int) -> None:
        self.id = libc.shmget(0, size, 0o1600)
        if self.id < 0:
            raise OSError(ctypes.get_errno(), "shmget")
        self.address = libc.shmat(self.id, None, 0)
        libc.shmctl(self.id, 0, None)

    def close(self) -> None:
        libc.shmdt(self.address)


class ForkServer:
    """Starts a target in `folder` and runs inputs on it. `@@` in `args` is the input file.

    With `first_iterations`, a persistent child is killed after one run, so that every run is some
    child's first. `launcher` is a command that ends by executing its arguments, such as prlimit.
    """

    def __init__(self, binary: Path, args: Sequence[str], folder: Path,
                 env: dict[str, str] | None = None, first_iterations: bool = False, *,
                 launcher: Sequence[str | Path] = (), kill_signal: int = signal.SIGKILL) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.first_iterations, self.kill_signal = folder, first_iterations, kill_signal
        self.input_path = folder / ".cur_input"
        self.by_file = any("@@" in arg for arg in args)
        self.input_fd = os.open(self.input_path, os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600)
        self.stdout = open(folder / ".stdout", "a+b")
        self.stdout_seen = self.stdout.tell()
        self.coverage, self.testcase = Segment(MAP_BYTES), Segment(MAX_INPUT + 4)
        self.map_size, self.by_shmem, self.killed = 65536, False, False
        self._start(binary, args, launcher, self._environment(binary, env or {}))
        try:
            self._handshake()
        except ProtocolError as error:
            self.close()
            raise ProtocolError(f"{error}; exit status {self.process.returncode}; "
                                f"stderr: {self.stderr()[-1000:]}") from None
        self._new_stdout()

    def __enter__(self) -> ForkServer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, data: bytes, timeout: float = PATIENCE) -> Run:
        return self.finish(self.begin(data), timeout)

    def begin(self, data: bytes) -> int:
        """The first half of a run: asks for it and returns its pid."""
        self.request(data)
        return self.receive_pid()

    def request(self, data: bytes) -> None:
        self._deliver(data)
        ctypes.memset(self.coverage.address, 0, self.map_size)
        self._send(int(self.killed))

    def receive_pid(self) -> int:
        pid = self._receive("a pid")
        if not 1 < pid < 1 << 31:
            raise ProtocolError(f"reported pid {pid}")
        return pid

    def finish(self, pid: int, timeout: float = PATIENCE) -> Run:
        """The second half: waits for the status, and kills the run after `timeout` seconds."""
        self.killed = timed_out = not select.select([self.status], [], [], timeout)[0]
        if timed_out:
            self.kill(pid)
        status = self._receive("a wait status")
        if self.first_iterations and os.WIFSTOPPED(status):
            self.kill(pid)
            self.killed = True
        return Run(pid, "timeout" if timed_out else describe(status), self._new_stdout(),
                   ctypes.string_at(self.coverage.address, self.map_size))

    def kill(self, pid: int) -> None:
        """Kills a run as afl-fuzz does, but only a process that belongs to the target."""
        ancestor: int | None = pid
        while ancestor not in (self.process.pid, None, 0, 1):
            ancestor = parent_of(ancestor)
        if not ancestor:  # gone, or being reaped, when its parent reads as 0
            return
        if ancestor != self.process.pid:
            raise ProtocolError(f"reported pid {pid} is not one of the target's processes")
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, self.kill_signal)

    def stderr(self) -> str:
        """All that the target has written there."""
        return (self.folder / ".stderr").read_text(errors="replace")

    def hang_up(self) -> None:
        """Closes the control pipe, as a fuzzer that ends does, and waits for the server to end."""
        if self.control >= 0:
            os.close(self.control)
            self.control = -1
        self.process.wait(PATIENCE)

    def vanish(self) -> None:
        """Lets go of both pipes, as a fuzzer that is killed does, and waits for the same."""
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), self.status, inheritable=False)
        self.hang_up()

    def final_stats(self) -> dict[str, str]:
        """Hangs up, and returns closurex_stats as the server leaves it."""
        self.hang_up()
        return read_stats(self.folder)

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.hang_up()
        os.close(self.status)
        os.close(self.input_fd)
        self.stdout.close()
        self.coverage.close()
        self.testcase.close()

    def _environment(self, binary: Path, extra: dict[str, str]) -> dict[str, str]:
        environment = {**os.environ, **AFL_FUZZ_ENV, "__AFL_OUT_DIR": str(self.folder),
                       "__AFL_SHM_ID": str(self.coverage.id),
                       "__AFL_SHM_FUZZ_ID": str(self.testcase.id), **extra}
        image = binary.read_bytes()
        if b"##SIG_AFL_PERSISTENT##\0" in image:
            environment["__AFL_PERSISTENT"] = "1"
        if b"##SIG_AFL_DEFER_FORKSRV##\0" in image:
            environment["__AFL_DEFER_FORKSRV"] = "1"
        return environment

    def _start(self, binary: Path, args: Sequence[str], launcher: Sequence[str | Path],
               environment: dict[str, str]) -> None:
        control_read, self.control = os.pipe()
        self.status, status_write = os.pipe()
        os.dup2(control_read, CONTROL_FD)
        os.dup2(status_write, STATUS_FD)
        # Two builds of a program get the same argv[0], so that they can print the same.
        program = [*launcher, binary] if launcher else ["target"]
        with open(self.folder / ".stderr", "ab") as stderr, no_core_dumps():
            self.process = subprocess.Popen(
                [*program, *(arg.replace("@@", str(self.input_path)) for arg in args)],
                executable=None if launcher else binary, cwd=self.folder, env=environment,
                stdin=subprocess.DEVNULL if self.by_file else self.input_fd, stdout=self.stdout,
                stderr=stderr, pass_fds=(CONTROL_FD, STATUS_FD), start_new_session=True)
        for fd in (control_read, status_write, CONTROL_FD, STATUS_FD):
            os.close(fd)

    def _handshake(self) -> None:
        hello = self._receive("a handshake")
        if hello == HELLO_V1:
            self._send(hello ^ 0xFFFFFFFF)
            options = self._receive("options")
            if options & NEW_MAPSIZE:
                self.map_size = self._receive("a map size")
            if options & NEW_AUTODICT:
                self._read(self._receive("a dictionary size"), "a dictionary")
            self.by_shmem = bool(options & NEW_SHMEM)
            if self._receive("the closing hello") != hello:
                raise ProtocolError("handshake did not end with its hello")
        elif hello & OLD_ENABLED == OLD_ENABLED:
            if hello & OLD_MAPSIZE:
                self.map_size = ((hello & 0x00FFFFFE) >> 1) + 1
            self.by_shmem = bool(hello & OLD_SHMEM)
            if hello & (OLD_SHMEM | OLD_AUTODICT):
                self._send(OLD_ENABLED | hello & (OLD_SHMEM | OLD_AUTODICT))
            if hello & OLD_AUTODICT:
                self._read(self._receive("a dictionary size"), "a dictionary")

    def _deliver(self, data: bytes) -> None:
        if self.by_shmem:
            framed = struct.pack("I", len(data)) + data
            ctypes.memmove(self.testcase.address, framed, len(framed))
        elif self.by_file:
            self.input_path.unlink(missing_ok=True)
            self.input_path.touch(0o600)
            self.input_path.write_bytes(data)
        else:
            os.pwrite(self.input_fd, data, 0)
            os.ftruncate(self.input_fd, len(data))
            os.lseek(self.input_fd, 0, os.SEEK_SET)

    def _new_stdout(self) -> bytes:
        data = os.pread(self.stdout.fileno(), 1 << 24, self.stdout_seen)
        self.stdout_seen += len(data)
        return data

    def _send(self, word: int) -> None:
        try:
            os.write(self.control, struct.pack("I", word))
        except BrokenPipeError:
            raise ProtocolError("closed the control pipe") from None

    def _receive(self, what: str) -> int:
        return int(struct.unpack("I", self._read(4, what))[0])

    def _read(self, size: int, what: str) -> bytes:
        data = b""
        while len(data) < size:
            if not select.select([self.status], [], [], PATIENCE)[0]:
                raise ProtocolError(f"did not send {what} within {PATIENCE} s")
            if not (chunk := os.read(self.status, size - len(data))):
                raise ProtocolError(f"closed the status pipe before sending {what}")
            data += chunk
        return data


def describe(status: int) -> str:
    if status > 0xFFFF or os.WIFSIGNALED(status) and status & ~0x80 not in SIGNAL_NAMES:
        raise ProtocolError(f"sent {status} as a wait status; a pid sent twice looks like this")
    if os.WIFSIGNALED(status):
        return f"signal {SIGNAL_NAMES[os.WTERMSIG(status)]}"
    return "exit 0" if os.WIFSTOPPED(status) else f"exit {os.WEXITSTATUS(status)}"


class OtherFuzzer(ForkServer):
    """Like LibAFL's ForkserverExecutor, it names no folder and rewrites one file in place."""

    def _environment(self, binary: Path, extra: dict[str, str]) -> dict[str, str]:
        environment = super()._environment(binary, extra)
        del environment["__AFL_OUT_DIR"]
        return environment

    def _deliver(self, data: bytes) -> None:
        assert not self.by_shmem
        os.pwrite(self.input_fd, data, 0)
        os.ftruncate(self.input_fd, len(data))
        os.lseek(self.input_fd, 0, os.SEEK_SET)
