"""closurex-loader fuzzes and replays a harness in a shared library, or says why it cannot."""

import shutil
import signal

import pytest

from afl_support import HANG_LIMIT, found, run_tool
from support.build import compile_program
from support.paths import LOADER


@pytest.fixture
def library(build):
    return build.library("libfuzzer.c")


@pytest.fixture
def folder(tmp_path):
    """Holds a file for each of some inputs, named after it."""
    (tmp_path / "in").mkdir()
    for text in ("a", "a-again", "bb", "c", "e"):
        (tmp_path / "in" / text).write_text(text)
    return tmp_path


@pytest.mark.parametrize("args", [[], ["@@"]], ids=["stdin", "file"])
def test_fuzzes_with_coverage_and_isolation(scripted, library, args):
    campaign = scripted([LOADER, library, *args], "a b c a e v h b f a", options=HANG_LIMIT)
    campaign.check_runs()
    assert campaign.findings() == found("a b e f", crashes="c v", hangs="h")
    assert campaign.in_place()
    assert len(campaign.notes("set-up")) <= 2


def test_isolates_under_the_fork_server_too(scripted, library):
    campaign = scripted([LOADER, library], "a b c a", env={"CLOSUREX_MODE": "fork"})
    campaign.check_runs()
    assert campaign.findings() == found("a b", crashes="c")


def test_without_the_binary_check(scripted, library):
    campaign = scripted([LOADER, library], "a b c a", env={"AFL_SKIP_BIN_CHECK": "1"})
    campaign.check_runs()
    assert campaign.findings() == found("a b", crashes="c")
    assert campaign.in_place()


def test_showmap_gives_one_input_the_map_that_it_has_in_a_folder(library, folder):
    run_tool(folder, "afl-showmap", "-t", "5000", "-i", "in", "-o", "maps", "--", LOADER, library,
             "@@")
    run_tool(folder, "afl-showmap", "-t", "5000", "-o", "map", "--", LOADER, library, "in/c")
    assert (folder / "map").read_text() == (folder / "maps/c").read_text() != ""


def test_library_with_more_edges_than_the_default_map(scripted, tmp_path):
    source = tmp_path / "large.c"
    source.write_text("""
        #include <stdint.h>
        // Stands for code with 100000 edges, which would take long to compile.
        void __sanitizer_cov_trace_pc_guard_init(uint32_t *start, uint32_t *stop);
        void __sanitizer_cov_trace_pc_guard(uint32_t *guard);
        static uint32_t guards[100000];
        __attribute__((constructor)) static void add_edges(void) {
          __sanitizer_cov_trace_pc_guard_init(guards, guards + 100000);
        }
        int LLVMFuzzerTestOneInput(const uint8_t *data, unsigned long size) {
          if (size) __sanitizer_cov_trace_pc_guard(&guards[99999 - (data[0] - 'a')]);
          return 0;
        }""")
    large = compile_program(source, tmp_path / "large.so", "-shared", "-fPIC")
    assert scripted([LOADER, large], "a b a2 c").findings() == found("a b c")

    def map_size(*args):
        return int(run_tool(tmp_path, LOADER, *args, env={"AFL_DUMP_MAP_SIZE": "1"}).stdout)

    assert 100000 < map_size(large) < map_size()


def test_lazy_set_up_is_not_repeated(build, scripted):
    campaign = scripted([LOADER, build.library("libfuzzer.c", "-DLAZY")], "a b " * 20)
    campaign.check_runs()
    assert 0 < len(campaign.notes("lazy")) < 10


def test_harness_that_exits_on_the_empty_input(build, scripted):
    campaign = scripted([LOADER, build.library("libfuzzer.c", "-DPICKY")], "a c b")
    assert campaign.findings() == found("a b", crashes="c")


def test_rejected_inputs_add_no_coverage(scripted, library):
    """The first may be kept, for the loader's own edge; `nn` takes a new branch of the library."""
    assert scripted([LOADER, library], "n nn a").findings().queue - {"n"} == {"a"}


def test_corpus_tools(library, folder):
    for name in "ce":
        (folder / "in" / name).unlink()
    for command in (["afl-cmin", "-i", "in", "-o", "kept"],
                    ["afl-tmin", "-i", "in/bb", "-o", "small"], ["afl-analyze", "-i", "in/bb"]):
        done = run_tool(folder, *command, "-t", "5000", "--", LOADER, library)
        assert done.returncode == 0, done
    assert {path.read_text() for path in (folder / "kept").iterdir()} == {"a", "bb"}
    assert (folder / "small").read_text() == "b"


@pytest.mark.parametrize("text, status", [("a", 0), ("c", -signal.SIGABRT), ("e", 42)])
def test_replays_one_input(library, folder, text, status):
    assert run_tool(folder, LOADER, library, f"in/{text}").returncode == status
    assert run_tool(folder, LOADER, library, stdin=text.encode()).returncode == status


def test_replays_a_large_input_whole(library, folder):
    data = b"x" + b"-" * (3 << 20)
    assert run_tool(folder, LOADER, library, stdin=data).returncode == 0
    assert run_tool(folder, LOADER, library, stdin=data + b"!").returncode == -signal.SIGABRT


def test_replays_each_file_from_clean_state(library, folder):
    assert run_tool(folder, LOADER, library, "in/a", "in/bb").returncode == 0
    done = run_tool(folder, LOADER, library, "in/a", "in/c", "in/e", "in/bb")
    assert done.returncode == 1
    assert done.stderr.decode().splitlines() == [
        "in/a: exit 0", "in/c: signal 6 (Aborted)", "in/e: exit 42", "in/bb: exit 0"]


def test_bare_name_means_the_file_here(library, folder):
    shutil.copy(library, folder / "my lib.so")
    assert run_tool(folder, LOADER, "my lib.so", "in/e").returncode == 42


def test_loads_a_cmplog_build(build, folder):
    library = build.library("magic.c", "-DLIBRARY", AFL_LLVM_CMPLOG="1")
    done = run_tool(folder, LOADER, library, "in/a")
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("option, text", [("--help", b"usage:"), ("--version", b"closurex-loader")])
def test_describes_itself(tmp_path, option, text):
    done = run_tool(tmp_path, LOADER, option)
    assert done.returncode == 0 and done.stdout.startswith(text)


def test_errors_name_the_cause(build, library, folder):
    for args, status, words in (
            ([], 64, "name a shared library"),
            (["--fast"], 64, "unknown option --fast"),
            (["./missing.so"], 65, "No such file"),
            (["in/a"], 65, "must be a shared library"),
            ([build.plain_library("preload.c")], 65, "does not export LLVMFuzzerTestOneInput"),
            ([build.library("libfuzzer.c", "-Dstrdup=absent")], 65, "undefined symbol: absent"),
            ([library, "missing"], 66, "cannot open missing"),
            ([library, "in"], 66, "Is a directory")):
        done = run_tool(folder, LOADER, *args)
        assert done.returncode == status and words in done.stderr.decode(), done


@pytest.mark.parametrize("settings", [{"AFL_NOOPT": "1"}, {"AFL_LLVM_INSTRUMENT": "CLASSIC"}],
                         ids=["uninstrumented", "classic"])
def test_library_without_usable_coverage_is_refused(build, folder, settings):
    library = build.library("libfuzzer.c", reference=True, **settings)
    done = run_tool(folder, "afl-fuzz", "-i", "in", "-o", "out", "-E", "1", "--", LOADER, library)
    assert done.returncode != 0 and b"would see no coverage" in done.stderr
    assert "would see no coverage" in (folder / "out/default/closurex.log").read_text()


def test_sanitizer_build_is_refused_with_a_cure_that_works(build, scripted, folder):
    library = build.library("libfuzzer.c", AFL_USE_ASAN="1")
    done = run_tool(folder, LOADER, library, "in/a")
    assert done.returncode == 65 and b"built with a sanitizer" in done.stderr

    compiler, *arguments = done.stderr.decode().splitlines()[-1].split()
    cure = run_tool(folder, LOADER.with_name(compiler), *arguments, env={"AFL_USE_ASAN": "1"})
    assert cure.returncode == 0, cure
    campaign = scripted([folder / "target"], "a o b")
    campaign.check_runs()
    assert campaign.findings() == found("a b", crashes="o")
