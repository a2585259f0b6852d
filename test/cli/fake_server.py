"""A fork server for what the installed AFL++ does not do: the other handshake, a huge map, faults.

Arguments: `old` or `new`, the map's size, and a quirk. It takes its input from shared memory.
"""

import ctypes
import os
import struct
import sys
from pathlib import Path

CONTROL, STATUS = 198, 199
STATS = Path(os.environ["__AFL_OUT_DIR"], "closurex_stats")
DICTIONARY = b"\x04word" * 30000


def send(*words):
    os.write(STATUS, struct.pack(f"{len(words)}I", *words))


def receive():
    data = os.read(CONTROL, 4)
    return struct.unpack("I", data)[0] if data else None


def attach(variable):
    shmat = ctypes.CDLL(None).shmat
    shmat.restype = ctypes.c_void_p
    return shmat(int(os.environ[variable]), None, 0)


def shake_old(map_size):
    if map_size > int(os.environ["AFL_MAP_SIZE"]):
        send(0xF800018F)
        sys.exit(1)
    send(0x91000001 | (0x40000000 | (map_size - 1) << 1 if map_size <= 1 << 23 else 0))
    assert receive() == 0x91000001
    send(len(DICTIONARY))
    os.write(STATUS, DICTIONARY)


def shake_new(map_size, hello):
    send(hello)
    assert receive() == hello ^ 0xFFFFFFFF
    send(0x803, map_size, len(DICTIONARY))
    os.write(STATUS, DICTIONARY)
    send(hello)


def serve(map_size, quirk):
    coverage, testcase = attach("__AFL_SHM_ID"), attach("__AFL_SHM_FUZZ_ID")
    in_place = os.environ["CLOSUREX_MODE"] != "fork"
    runs = 0
    while receive() is not None:
        runs += 1
        data = ctypes.string_at(testcase + 4, ctypes.c_uint32.from_address(testcase).value)
        if quirk == "dies" and data == b"b":
            sys.exit("last words")
        if quirk == "bad-pid":
            send(0)
            continue
        wrong = quirk == "last-edge" and in_place and data == b"b"
        ctypes.memset(coverage + map_size - 1, 2 if wrong else 1, 1)
        if quirk == "once" and in_place and data == b"b" and not os.path.exists("done"):
            Path("done").touch()
            data = b"glitch"
        os.write(1, data)
        send(os.getpid(), 0)
    return runs


def main(handshake, map_size, quirk):
    STATS.write_text("mode : in-place\n")
    if handshake == "old":
        shake_old(int(map_size))
    else:
        shake_new(int(map_size), 0x41464C02 if quirk == "future" else 0x41464C01)
    runs = serve(int(map_size), quirk)
    if quirk.startswith("forks") and runs > 1:
        _, snapshot, in_place = quirk.split()
        STATS.write_text(f"mode:fork\nsnapshot:{snapshot}\nruns:100\nruns_in_place:{in_place}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
