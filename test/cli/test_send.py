"""`closurex send`, against a line server in this process."""

import contextlib
import os
import select
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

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


def test_slow_daemon_gets_no_broken_pipe_and_no_other_connection(tmp_path):
    def answer_late():
        with listener.accept()[0] as client:
            time.sleep(0.5)
            for piece in b"one", b"two":
                client.send(piece)
                time.sleep(0.05)

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        answer = pool.submit(answer_late)
        done = send(tmp_path, f"tcp:{listener.getsockname()[1]}", b"a\n")
        answer.result()
        assert not select.select([listener], [], [], 0)[0]
    assert done.returncode == 0 and "two" in done.stdout


@pytest.mark.parametrize("name", ["path", "abstract", "padded"])
def test_daemon_with_a_full_queue_still_listens(tmp_path, name):
    word = f"closurex test {os.getpid()} {name}"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind({"path": str(tmp_path / "s"), "abstract": f"\0{word}",
                       "padded": f"\0{word}".ljust(108, "\0")}[name])
        listener.listen(0)
        done = send(tmp_path, "unix:s" if name == "path" else f"unix:@{word}", b"a\n")
        with listener.accept()[0] as client:
            assert (done.returncode, client.recv(10)) == (0, b"a\n")


def test_daemon_on_another_address_is_not_taken_for_reached(tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.2", 0))
        assert_refused(send(tmp_path, f"udp:{listener.getsockname()[1]}", b"a\n"), "127.0.0.1")


def test_input_must_be_a_file(tmp_path):
    assert_refused(closurex("send", "--connect", "unix:s", "/dev/null", cwd=tmp_path),
                   "must be a regular file")
