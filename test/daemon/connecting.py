"""Runs programs/styles.c under CLOSUREX_CONNECT."""

import contextlib
import fcntl
import os
import socket
import struct
import subprocess
from pathlib import Path

from support.build import cached_program
from support.forkserver import ForkServer, libc, no_core_dumps

NEW_NETWORK, SET_FLAGS, UP = 0x40000000, 0x8914, 1


@contextlib.contextmanager
def own_network():
    """For this thread and what it starts. Only root can; the program keeps to loopback."""
    with open("/proc/thread-self/ns/net") as old:
        has_left = libc.unshare(NEW_NETWORK) == 0
        try:
            if has_left:
                with socket.socket() as any_socket:
                    fcntl.ioctl(any_socket, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
            yield
        finally:
            assert not has_left or libc.setns(old.fileno(), NEW_NETWORK) == 0


def styles(*flags):
    return cached_program(Path(__file__).parent / "programs" / "styles.c", "-w", "-pthread", *flags)


def sockets():
    return cached_program(Path(__file__).parent / "programs" / "sockets.c", "-w")


def arguments_of(style):
    """A style is the program's words, with the address first if that is not tcp:80."""
    words = style.split()
    address = words.pop(0) if words and ":" in words[0] else "tcp:80"
    return [address.partition(":")[2], *words], {"CLOSUREX_CONNECT": address}


def alone(folder, style, text, *, env=None, launcher=(), program=None):
    arguments, setting = arguments_of(style)
    with no_core_dumps():
        return subprocess.run([*launcher, program or styles(), *arguments], input=text, cwd=folder,
                              env={**os.environ, **setting, **(env or {})}, capture_output=True,
                              text=True, timeout=20)


def served(folder, style, *, env=None, program=None, **options):
    arguments, setting = arguments_of(style)
    return ForkServer(program or styles(), arguments, folder, {**setting, **(env or {})}, **options)


def replies(done):
    return [line[2:].removesuffix("\\n") for line in done.stdout.splitlines() if line[0] == "<"]
