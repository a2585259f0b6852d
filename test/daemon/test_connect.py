"""CLOSUREX_CONNECT: an unmodified daemon gets the input's messages from a client of ours."""

import os
import shutil
import signal
import socket
import subprocess

import pytest

from connecting import alone, arguments_of, own_network, replies, served, sockets, styles
from support import paths
from support.forkserver import ProtocolError
from support.fuzzer import Campaign, fuzz
from support.processes import running, wait_for

FORK, SEED = {"CLOSUREX_MODE": "fork"}, {"CLOSUREX_SEED": "1"}
INPUTS = [b"a\nbb\n", b"a\ncrash\nb\n", b"a\nbb\n", b"", b"a\nexit\n", b"ccc", b"a\nbb\n"]
NO_PTRACE_RIGHT = ["setpriv", "--bounding-set", "-sys_ptrace"]

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can do that")
needs_namespaces = pytest.mark.skipif(
    subprocess.run(["unshare", "-Ump", "true"], capture_output=True).returncode != 0,
    reason="namespaces cannot be made here")


@pytest.fixture(autouse=True)
def in_own_network():
    with own_network():
        yield


def results(folder, style, inputs, env, **options):
    """With a seed, the exchange is in the output."""
    with served(folder, style, env={**SEED, **env}, **options) as server:
        runs = [server.run(data) for data in inputs]
        return runs, server.final_stats()


def compare_modes(folder, style, inputs=INPUTS, env=None, **options):
    expected, _ = results(folder / "fork", style, inputs, FORK, **options)
    runs, stats = results(folder / "auto", style, inputs, env or {}, **options)
    assert [(run.outcome, run.stdout) for run in runs] == [
        (run.outcome, run.stdout) for run in expected]
    if "dozer" not in style and "ticks" not in style:
        assert [run.edges() for run in runs] == [run.edges() for run in expected]
    return runs, stats


def case(style, why_forked="", *marks):
    return pytest.param(style, why_forked, marks=marks, id=style or "blocking")


@pytest.mark.parametrize("style, why_forked", [
    *map(case, ["", "raw", "stdio", "select", "poll", "epoll", "epoll ticks", "six", "thread",
                "fork", "exec", "udp:53 datagrams", "udp:53 six datagrams", "unix:s epoll",
                "unix:@s packets", "unix:s datagrams", "closeall slow pidfile poll", "inotify",
                "filter", "secret", "pool", "dozer", "once",
                "udp:53 datagrams connects", "udp:53 branches datagrams"]),
    case("shared", "has mapped or used shared memory"),
    case("prefork", "has several processes"),
    case("limits", "has lowered its limit"),
    case("chroot user", "", needs_root), case("namespaces", "", needs_namespaces),
    case("namespaces fork", "has made a pid namespace", needs_namespaces),
])
def test_every_style_is_served_and_gives_the_forked_results(tmp_path, style, why_forked):
    runs, stats = compare_modes(tmp_path, style)
    in_child = any(word in style for word in ("fork", "exec"))
    assert [run.outcome for run in runs] == [
        "exit 0", "signal SIGSEGV", "exit 0", "exit 0", f"exit {0 if in_child else 7}", "exit 0",
        "exit 0"]
    assert runs[-1].stdout == b"> a\\n\n< 1 2\\n\n> bb\\n\n< 2 3\\n\n"
    if why_forked:
        assert stats["mode"] == "fork" and why_forked in stats["mode_reason"]
    else:
        assert stats["snapshot"] == "listen" and int(stats["runs_in_place"]) >= 5


@pytest.mark.parametrize("style", ["detach", "detach closeall fork", "detach prefork"])
def test_detached_daemon_leaves_no_process_behind(tmp_path, style):
    program = tmp_path / "copy"
    shutil.copy(styles(), program)
    with served(tmp_path, style, program=program) as server:
        assert server.run(b"a\n").outcome == "exit 0"
        assert server.run(b"a\ncrash\n").outcome == "signal SIGSEGV"
        assert server.run(b"orphan\nspin\n", timeout=0.2).outcome == "timeout"
        assert server.run(b"orphan\n").outcome == "exit 0"
        server.begin(b"orphan\nspin\n")
    wait_for(lambda: not running(program), "the daemon's end")


@pytest.mark.parametrize("style", ["poll", "poll pidfile"])
def test_sealed_run_is_ended_by_the_timeout_and_the_memory_limit(tmp_path, style):
    with served(tmp_path, style, env={**SEED, "CLOSUREX_RSS_LIMIT_MB": "50"}) as server:
        assert server.run(b"a\n").outcome == "exit 0"
        assert server.run(b"spin\n", timeout=0.1).outcome == "timeout"
        assert server.run(b"a\n").outcome == "exit 0"
        assert server.run(b"hog\n", timeout=20).outcome == "signal SIGKILL"
        assert server.run(b"a\n").outcome == "exit 0"


def test_children_go_on_when_the_first_process_exits(tmp_path):
    runs, _ = results(tmp_path, "", [b"a\n", b"heir\ncrash\n", b"heir\na\n", b"a\n"], {})
    assert [run.outcome for run in runs] == ["exit 0", "signal SIGSEGV", "exit 0", "exit 0"]


@pytest.mark.parametrize("style, env", [("", FORK), ("", {}), ("fork", {}),
                                        ("", {"CLOSUREX_DISABLE": "hooks"})])
def test_work_that_is_put_off_belongs_to_the_run(tmp_path, style, env):
    with served(tmp_path, style, env=env) as server:
        for how in b"sleep", b"poll", b"timerfd", b"signal":
            assert server.run(b"later %s\n" % how).outcome.startswith("signal SIG"), how


@pytest.mark.parametrize("style", ["", "prefork"])
def test_files_come_back_with_rollback(tmp_path, style):
    env = {"CLOSUREX_FILES": "rollback", "CLOSUREX_JOURNAL": str(tmp_path / "journal")}
    for name, mode in ("auto", {}), ("fork", FORK):
        runs, stats = results(tmp_path / name, style, [b"create\n"] * 3, {**env, **mode})
        assert {run.stdout for run in runs} == {b"> create\\n\n< created\\n\n"}
        assert stats["runs_in_place"] == ("0" if mode or style else "3")
    assert replies(alone(tmp_path, style, "create\n", env=env)) == ["created"]
    wait_for(lambda: not (tmp_path / "created").exists(), "the file to go")


def test_sanitizer_report_in_a_child_is_the_crash(tmp_path):
    program = styles("-fsanitize=address")
    runs, _ = compare_modes(tmp_path, "fork", [b"a\n", b"overflow\n", b"a\n"], program=program)
    assert [run.outcome for run in runs] == ["exit 0", "signal SIGABRT", "exit 0"]
    assert alone(tmp_path, "", "exit\n", program=program).returncode == 7
    done = alone(tmp_path, "fork", "overflow\n", program=program)
    assert done.returncode and "heap-buffer-overflow" in done.stderr


def test_own_filter_still_judges_the_daemon(tmp_path):
    runs, _ = compare_modes(tmp_path, "filter", [b"a\n", b"forbidden\n", b"a\n"])
    assert runs[1].outcome == "signal SIGSYS"


def test_listener_that_a_run_shuts_down_serves_the_next(tmp_path):
    runs, stats = compare_modes(tmp_path, "", [b"deafen\n", b"a\n", b"deafen\n", b"crash\n"])
    assert runs[-1].outcome == "signal SIGSEGV" and stats["runs_in_place"] == "3"


def test_daemon_that_polls_between_naps_gets_each_message(tmp_path):
    runs, _ = results(tmp_path, "naps", INPUTS[:3], {})
    assert runs[1].outcome == "signal SIGSEGV"
    assert runs[2].stdout == b"> a\\n\n< 1 2\\n\n> bb\\n\n< 2 3\\n\n"


def test_inotify_descriptor_is_new_in_every_run(tmp_path):
    runs, _ = compare_modes(tmp_path, "inotify", [b"watch\n", b"a\nwatch\n"])
    assert all(run.stdout.endswith(b"< 1\\n\n") for run in runs)


@needs_root
@pytest.mark.parametrize("style", ["user poll", "user fork", "udp:53 datagrams secret"])
def test_root_needs_no_capability_that_containers_lack(tmp_path, style):
    runs, stats = compare_modes(tmp_path, style, INPUTS[:3], launcher=NO_PTRACE_RIGHT)
    assert runs[1].outcome == "signal SIGSEGV" and int(stats["runs_in_place"]) == 2


def test_with_no_fuzzer_it_prints_the_exchange(tmp_path):
    done = alone(tmp_path, "epoll", "name\n@connection 2\n\\\n@connection 1\ncrash\n")
    assert done.stdout.splitlines() == [r"> name\n", r"< 127.0.0.1 80\n", r"2> \\\n", r"2< 2 2\n",
                                        r"> crash\n"]
    assert done.returncode == -signal.SIGSEGV


def test_large_messages_and_replies_get_through(tmp_path):
    done = alone(tmp_path, "poll", "x" * 900000 + "\nflood\n")
    assert done.returncode == 0 and done.stdout.count("\\x00") == 4 << 20
    before, _, _ = done.stdout.partition("> flood")
    answers = "".join(line[2:] for line in before.splitlines() if line[0] == "<").split("\\n")
    assert sum(int(answer.split()[1]) for answer in answers[:-1]) == 900001


def test_options_of_ip_take_effect(tmp_path):
    done = alone(tmp_path, "udp:53 datagrams source", "\n", program=sockets())
    assert "header.msg_controllen = 32" in done.stdout


def test_failed_listen_leaves_a_datagram_socket_as_it_is(tmp_path):
    assert replies(alone(tmp_path, "unix:s datagrams", "t\n", program=sockets())) == ["to"]


def test_named_address_stays_free_for_others(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        style = f"tcp:{other.getsockname()[1]}"
        with served(tmp_path / "1", style) as first, served(tmp_path / "2", style) as second:
            assert {server.run(b"exit\n").outcome for server in (first, second) * 2} == {"exit 7"}


def test_unix_socket_leaves_no_file(tmp_path):
    assert replies(alone(tmp_path, "unix:s", "a\n")) == ["1 2"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("style", ["", "exec"])
@pytest.mark.parametrize("setting", ["", "local", "all"])
def test_nothing_is_sent_unless_the_user_allows_it(tmp_path, style, setting):
    with socket.socket(type=socket.SOCK_DGRAM) as datagrams, socket.socket() as stream:
        stream.bind(("127.0.0.1", 0))
        stream.listen()
        datagrams.bind(stream.getsockname())
        with served(tmp_path, style, env={**SEED, "CLOSUREX_OUTBOUND": setting}) as server:
            output = server.run(b"out %d\n" % stream.getsockname()[1]).stdout.decode()
        assert f"< sent 12, {'connected' if setting else 'Connection refused'}" in output
        datagrams.sendto(b"end", datagrams.getsockname())
        assert list(iter(lambda: datagrams.recv(9), b"end")) == [b"out"] * (4 if setting else 0)


def test_daemon_can_reach_its_own_address(tmp_path):
    assert replies(alone(tmp_path, "poll", "out 80\n")) == ["sent 12, connected"]


def test_wrong_address_ends_the_campaign_with_what_the_daemon_has_bound(tmp_path):
    campaign = Campaign(tmp_path, [styles(), "80"], env={"CLOSUREX_CONNECT": "tcp:81"})
    assert campaign.wait() != 0
    assert "nothing listens on tcp:81. It has bound tcp:80." in campaign.log()


@pytest.mark.parametrize("style", ["tcp:43981 prefork", "udp:43981 six datagrams", "unix:s"])
def test_without_the_setting_a_waiting_target_is_told_of_it(tmp_path, style):
    with served(tmp_path, style, env={"CLOSUREX_CONNECT": ""}) as server:
        server.begin(b"a\n")
        wait_for(lambda: f"set CLOSUREX_CONNECT={style.split()[0]}\n" in server.stderr(), "a hint")


def test_daemon_that_needs_io_uring_is_refused_with_the_reason(tmp_path):
    done = alone(tmp_path, "uring", "a\n")
    assert done.returncode == 3 and "exited with status 3 before it waited" in done.stderr
    assert "refused io_uring" in done.stderr


def test_bad_settings_are_refused(tmp_path):
    done = alone(tmp_path, "tcp:http", "")
    assert done.returncode == 78 and "must be tcp:PORT" in done.stderr
    with pytest.raises(ProtocolError, match="Leave out @@"):
        served(tmp_path, "@@")


def test_showmap_takes_a_folder_of_inputs(tmp_path):
    (tmp_path / "in").mkdir()
    for name, data in ("one", b"a\n"), ("same", b"b\n"), ("other", b"name\n"):
        (tmp_path / "in" / name).write_bytes(data)
    arguments, setting = arguments_of("poll")
    subprocess.run(["afl-showmap", "-q", "-t", "10000", "-i", "in", "-o", "maps", "--", styles(),
                    *arguments], cwd=tmp_path, env={**os.environ, **setting}, check=True)
    maps = {path.name: path.read_text() for path in (tmp_path / "maps").iterdir()}
    assert maps["one"] == maps["same"] != maps["other"]


def test_campaign_finds_a_crash_in_a_child_and_verify_agrees(tmp_path):
    arguments, setting = arguments_of("fork banner pidfile")
    (tmp_path / "words").write_text('"crash"\n')
    mutator = {"AFL_CUSTOM_MUTATOR_LIBRARY": str(paths.BUILD / "lib" / "libclosurex-mutator.so"),
               "AFL_CUSTOM_MUTATOR_ONLY": "1", "AFL_BENCH_UNTIL_CRASH": "1"}
    campaign = fuzz(tmp_path, [styles(), *arguments], seeds=[b"a\nb\n"], options=["-x", "words"],
                    env={**setting, **mutator})
    assert b"crash\n" in campaign.saved("crashes")[0].read_bytes()
    done = subprocess.run([paths.CLOSUREX, "verify", "-t", "10000", "-i", "out", "--", styles(),
                           *arguments], cwd=tmp_path, env={**os.environ, **setting},
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
