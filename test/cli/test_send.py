"""`closurex send`, against a line server in this process."""

import contextlib
import select
import socket
import threading

import pytest

from command_line import assert_refused, closurex

KINDS = {
    "tcp": (socket.AF_INET, socket.SOCK_STREAM, "127.0.0.1"),
    "tcp6": (socket.AF_INET6, socket.SOCK_STREAM, "::1"),
    "udp": (socket.AF_INET, socket.SOCK_DGRAM, "127.0.0.1"),
    "udp6": (socket.AF_INET6, socket.SOCK_DGRAM, "::1"),
    "unix": (socket.AF_UNIX, socket.SOCK_STREAM, None),
    "unix-datagrams": (socket.AF_UNIX, socket.SOCK_DGRAM, None),
}


def serve(listener, is_over):
    """Answers with the connection's number and the message. `die` ends it, `bye` a connection."""
    clients = []
    while not is_over.is_set():
        live = [client for client in clients if client.fileno() >= 0]
        for ready in select.select([listener, *live], [], [], 0.01)[0]:
            if ready is listener and listener.type == socket.SOCK_STREAM:
                clients.append(listener.accept()[0])
                continue
            data, sender = ready.recvfrom(100)
            if data == b"die\n":
                is_over.set()
            elif ready is listener:
                ready.sendto(b"0" + data, sender)
            elif data in (b"", b"bye\n"):
                ready.close()
            else:
                ready.send(b"%d%s" % (clients.index(ready), data))
    for each in listener, *clients:
        each.close()


@contextlib.contextmanager
def server(folder, kind):
    family, socket_type, host = KINDS[kind]
    try:
        listener = socket.socket(family, socket_type)
        listener.bind((host, 0) if host else str(folder / "s"))
    except OSError as error:
        pytest.skip(f"no {kind} socket: {error}")
    if socket_type == socket.SOCK_STREAM:
        listener.listen()
    address = f"{kind[:3]}:{listener.getsockname()[1]}" if host else "unix:s"
    is_over = threading.Event()
    thread = threading.Thread(target=serve, args=(listener, is_over))
    thread.start()
    try:
        yield address
    finally:
        is_over.set()
        thread.join()


def send(folder, address, text):
    (folder / "input").write_bytes(text)
    return closurex("send", "input", cwd=folder, env={"CLOSUREX_CONNECT": address})


@pytest.mark.parametrize("kind", KINDS)
def test_daemon_that_dies_is_reported(tmp_path, kind):
    with server(tmp_path, kind) as address:
        done = send(tmp_path, address, b"a\\\x80\ndie\n")
    assert done.stdout.splitlines() == [r"> a\\\x80\n", r"< 0a\\\x80\n", r"> die\n",
                                        f"The daemon no longer listens on {address}."]
    assert done.returncode == 1


def test_second_connection_to_a_daemon_that_lives(tmp_path):
    with server(tmp_path, "tcp") as address:
        done = send(tmp_path, address, b"@connection 2\na\nbye\nlost\n@connection 1\nb\n")
    *exchange, verdict = done.stdout.splitlines()
    assert exchange == [r"2> a\n", r"2< 1a\n", r"2> bye\n", r"> b\n", r"< 0b\n"]
    assert done.returncode == 0 and "still listens" in verdict and "hung up first" in verdict


def test_daemon_must_be_running(tmp_path):
    assert_refused(send(tmp_path, "unix:s", b"a\n"), "cannot connect to unix:s", "Start the daemon")
