"""An executable says how it was built, in the section .closurex.build."""

import re

import pytest

from support import paths
from support.twins import COUNT, MAIN, run


def link(folder, *flags, env=None):
    folder.mkdir(exist_ok=True)
    run(paths.CC, *flags, MAIN, COUNT, "-o", "program", cwd=folder, env=env)
    return folder / "program"


def record_of(program):
    run("objcopy", f"--dump-section=.closurex.build={program}.record", program, "/dev/null")
    text = program.with_suffix(".record").read_text()
    assert text.endswith("\0")
    return dict(field.split("=", 1) for field in text[:-1].split("\0"))


def test_fields(tmp_path):
    run("git", "init", cwd=tmp_path)
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "--no-gpg-sign",
        "--allow-empty", "-m", "Start", cwd=tmp_path)
    flags = ["-O1", "-fsanitize=undefined,leak,fuzzer-no-link", "-fno-sanitize=leak"]
    record = record_of(link(tmp_path / "out", *flags, env={"AFL_USE_ASAN": "1"}))
    assert re.fullmatch(r"closurex-cc [\d.]+ \(AFL\+\+ \d\S+, LLVM \d+\)", record.pop("compiler"))
    assert record == {"commit": run("git", "rev-parse", "HEAD", cwd=tmp_path).stdout.strip(),
                      "flags": " ".join(flags), "sanitizers": "undefined,address"}


def test_no_secret_and_no_path(tmp_path):
    program = link(tmp_path, "-DTOKEN=secret", "-D", "OTHER=secret", f"-I{tmp_path}", "-O2",
                   f"-ffile-prefix-map={tmp_path}=.", "-frandom-seed=secret", "-Wl,-rpath,/secret")
    assert record_of(program)["flags"] == "-O2"


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_survives_stripping_and_is_not_loaded(tmp_path, linker):
    program = link(tmp_path, f"-fuse-ld={linker}", "-Wl,--gc-sections")
    run("strip", "--strip-all", program)
    assert record_of(program)["flags"] == f"-fuse-ld={linker}"
    segments = run("readelf", "-lW", program).stdout
    assert ".closurex.build" not in segments and re.search(r"GNU_STACK.* RW ", segments)


def test_builds_are_reproducible(tmp_path):
    first, second = (link(folder, f"-ffile-prefix-map={folder}=.").read_bytes()
                     for folder in (tmp_path / "one", tmp_path / "another"))
    assert first == second


def test_linkers_dependency_file_names_only_lasting_files(tmp_path):
    program = link(tmp_path, "-Wl,--dependency-file=link.d")
    inputs = re.findall(r"^(\S+):$", (tmp_path / "link.d").read_text(), re.MULTILINE)
    assert "link.d.closurex.o" in inputs and (tmp_path / "link.d.closurex.o").exists()
    assert not [name for name in inputs if name.startswith("/proc/")]
    assert "compiler" in record_of(program)
