"""`closurex import`, on captures that are written here."""

import gzip
import random

import pytest

from captures import (ACK, FIN, LINKS, RST, UDP, Connection, datagram, frames, interface, ip,
                      packet_blocks, pcap, pcap_of_frames, pcapng, udp)
from command_line import assert_refused, closurex

U16 = ("--messages", "length:u16be")


def run(folder, capture, *arguments, env=None):
    (folder / "capture").write_bytes(capture)
    return closurex("import", "capture", "-o", "seeds", *arguments, cwd=folder, env=env)


def seeds_of(folder, capture, *arguments, warning="", env=None):
    done = run(folder, capture, *arguments, env=env)
    assert done.returncode == 0, done.stderr
    assert warning in done.stderr and bool(warning) == bool(done.stderr)
    return [path.read_bytes() for path in sorted((folder / "seeds").iterdir())]


def framed(*messages):
    return b"".join(len(message).to_bytes(2, "big") + message for message in messages)


def session(*turns, **options):
    connection = Connection(**options)
    return connection.handshake() + connection.talk(*turns) + [connection.segment(flags=FIN | ACK)]


@pytest.mark.parametrize("write, version", [(pcap, 4), (pcapng, 6)])
@pytest.mark.parametrize("link", LINKS)
def test_every_format_gives_what_the_client_sent(tmp_path, write, version, link):
    capture = write(session(b"a\n", b"ok\n", b"quit\n", version=version), link)
    assert seeds_of(tmp_path, capture) == [b"a\nquit\n"]


@pytest.mark.parametrize("seed", range(10))
def test_segments_may_be_repeated_reordered_and_cut_anew(tmp_path, seed):
    chance = random.Random(seed)
    connection = Connection(start=2**32 - chance.randrange(400))
    turns = [chance.randbytes(chance.randrange(1, 200)) for _ in range(4)]
    packets = connection.handshake()
    for turn in turns:
        start = connection.next[0]
        for _ in range(2):
            connection.next[0] = start
            cuts = [0, *sorted(chance.choices(range(len(turn)), k=3)), len(turn)]
            packets += [connection.segment(turn[a:b]) for a, b in zip(cuts, cuts[1:])]
        packets.append(connection.segment(b"ok", back=True))
    packets += chance.choices(packets, k=10)
    chance.shuffle(packets)
    assert seeds_of(tmp_path, pcap(packets), *U16) == [framed(*turns)]


def test_each_conversation_is_a_seed_even_with_the_same_ports(tmp_path):
    first, second = session(b"one"), session(b"two", ports=(40001, 80))
    mixed = [packet for pair in zip(first, second) for packet in pair]
    packets = mixed + session(b"three", start=77) + session(ports=(40002, 80))
    assert seeds_of(tmp_path, pcap(packets)) == [b"one", b"two", b"three"]


def test_capture_may_begin_in_the_middle_with_the_server(tmp_path):
    connection = Connection()
    packets = [connection.segment(b"hello", back=True), *connection.talk(b"one", b"ok", b"two"),
               connection.segment(b"why", flags=RST)]
    assert seeds_of(tmp_path, pcap(packets), *U16) == [framed(b"one", b"two")]


def test_turn_that_is_too_long_for_its_length_is_split(tmp_path):
    seeds = seeds_of(tmp_path, pcap(session(b"x" * 300)), "--messages", "length:u8")
    assert seeds == [b"\xff" + b"x" * 255 + b"\x2d" + b"x" * 45]


def test_seed_ends_where_afl_fuzz_would_stop_reading(tmp_path):
    connection = Connection()
    packets = [connection.segment(b"x" * 60000) for _ in range(20)]
    assert seeds_of(tmp_path, pcap(packets), warning="ends at 1 MiB") == [b"x" * 2**20]


@pytest.mark.parametrize("version", [4, 6])
def test_datagrams_are_messages_and_fragments_are_joined(tmp_path, version):
    large = bytes(range(256)) * 4
    whole = datagram(large)
    packets = [udp(b"one", version=version), udp(b"reply", back=True, version=version),
               ip(UDP, whole[512:], version=version, number=9, offset=512),
               ip(UDP, whole[:512], version=version, number=9, more=True),
               udp(b"", version=version), udp(b"one", version=version)]
    assert seeds_of(tmp_path, pcap(packets), *U16) == [framed(b"one", large, b"", b"one")]


def test_datagram_that_crossed_two_interfaces_counts_once(tmp_path):
    frame, = frames([udp(b"one")], "any-2")
    capture = pcap_of_frames([frame, frame[:7] + b"\2" + frame[8:]], LINKS["any-2"][0])
    assert seeds_of(tmp_path, capture, *U16) == [framed(b"one")]


@pytest.mark.parametrize("link, address_at", [("any", 6), ("any-2", 12)])
def test_junk_after_a_link_address_means_nothing(tmp_path, link, address_at):
    whole = datagram(bytes(100))
    packets = [ip(UDP, whole[:64], more=True), ip(UDP, whole[64:], offset=64), *[udp(b"one")] * 2]
    junked = [frame[:address_at + 7] + bytes([junk]) + frame[address_at + 8:]
              for junk, frame in enumerate(frames(packets, link))]
    assert seeds_of(tmp_path, pcap_of_frames(junked, LINKS[link][0]), *U16) == [
        framed(bytes(100), b"one", b"one")]


@pytest.mark.parametrize("second", ["ethernet", "any", "raw"])
def test_wireshark_may_save_several_interfaces(tmp_path, second):
    both = [b"%d" % (number % 15) for number in range(20)]
    capture = (pcapng([]) + interface(LINKS[second][0], snap=65535)
               + packet_blocks(map(udp, both), "ethernet")
               + packet_blocks(map(udp, [*both, b"0"]), second, 1))
    assert seeds_of(tmp_path, capture, *U16) == [framed(*both, b"0")]


def test_framing_that_would_merge_datagrams_is_refused(tmp_path):
    assert_refused(run(tmp_path, pcap([udp(b"one"), udp(b"two")])), "--messages length:u16be")
    assert seeds_of(tmp_path, pcap([udp(b"one\n"), udp(b"two")])) == [b"one\ntwo"]


def test_one_of_several_servers_must_be_picked(tmp_path):
    capture = pcap(session(b"web") + [udp(b"name")] + session(b"name over tcp", ports=(40000, 53)))
    assert_refused(run(tmp_path, capture), "tcp:80, udp:53, tcp:53", "--connect")
    assert_refused(run(tmp_path, capture, "--connect", "tcp:81"), "nothing that a client sent")
    settings = {"CLOSUREX_CONNECT": "udp:53", "CLOSUREX_MESSAGES": "length:u16be"}
    assert seeds_of(tmp_path, capture, env=settings) == [framed(b"name")]


ONE_TWO = session(b"one", b"ok", b"two" * 9, b"ok", b"three")


@pytest.mark.parametrize("capture, seed, warning", [
    (pcap(ONE_TWO[:6])[:-5], b"one", "cut off or damaged after 5 packets"),
    (pcapng(ONE_TWO[:6])[:-5], b"one", "cut off or damaged after 5 packets"),
    (pcapng(ONE_TWO[:5]) + interface(105) + packet_blocks(ONE_TWO, "raw", 1), b"one", "802.11"),
    (pcap(ONE_TWO[:5] + ONE_TWO[6:7]), b"one", "lacks some of what the client sent"),
    (pcap(ONE_TWO[:5] + ONE_TWO[6:]), b"one", "lacks some of what the client sent"),
    (pcap(ONE_TWO, snap=64), b"onetwotwo", "tcpdump -s 0"),
    (pcap([udp(b"one"), ip(UDP, bytes(16), more=True)]), b"one", "lacks fragments of 1 packet"),
], ids=["pcap", "pcapng", "wireless", "last", "lost", "snapped", "fragment"])
def test_incomplete_capture_gives_what_it_holds_with_a_warning(tmp_path, capture, seed, warning):
    assert seeds_of(tmp_path, capture, warning=warning) == [seed]


def test_files_that_are_there_stay(tmp_path):
    seeds_of(tmp_path, pcap(session(b"old")))
    assert seeds_of(tmp_path, pcap(session(b"new"))) == [b"old", b"new"]


@pytest.mark.parametrize("capture, phrase", [
    (b"", "as a pcap or pcapng file"), (gzip.compress(pcap([])), "zcat"),
    (pcap([]), "no TCP or UDP data"), (pcap_of_frames([], 105), "link type 802.11"),
], ids=["empty", "compressed", "no-packets", "wireless"])
def test_unusable_capture_is_refused(tmp_path, capture, phrase):
    assert_refused(run(tmp_path, capture), phrase)
    assert not (tmp_path / "seeds").exists()


def test_damaged_packets_never_crash_it(tmp_path):
    chance = random.Random(1)
    sound = frames(ONE_TWO + session(b"six", version=6) + [
        ip(UDP, bytes(16), version=version, more=True) for version in (4, 6)], "vlan")
    damaged = []
    for _ in range(5000):
        frame = bytearray(chance.choice(sound))
        for _ in range(2):
            frame[chance.randrange(len(frame))] = chance.randrange(256)
        damaged.append(bytes(frame[:chance.randrange(4 * len(frame))]))
    assert run(tmp_path, pcap_of_frames(damaged, 1), "--connect", "tcp:80").returncode == 0
