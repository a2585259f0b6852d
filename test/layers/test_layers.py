"""The layer check, with the project's own rules, on small trees that keep or break them."""

import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
RULES = (HERE / "rules.toml").read_text()
PARTS = re.findall(r'^\[parts\."?([^"\]]+)', RULES, re.MULTILINE)
LIBRARY, RUNTIME = "libclosurex/", "afl-plugin/runtime/"


def function(name, *callees):
    return "".join(f"void {callee}(void);\n" for callee in callees) + \
        f"void {name}(void) {{ {''.join(f'{callee}();' for callee in callees)} }}\n"


def including(path):
    return f'#include "{path}"\n'


def check(root, files, rules=RULES, compile=True):
    for part in PARTS:
        (root / part).mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        for path in root / name, root / "build" / "obj" / name:
            path.parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    for name in files:
        if compile and name.endswith((".c", ".S")):
            subprocess.run(["gcc", "-c", "-I.", name, "-o", f"build/obj/{name}.o"], cwd=root,
                           check=True)
    (root / "rules.toml").write_text(rules)
    return subprocess.run([HERE / "check.py", "--root", root, "--rules", root / "rules.toml"],
                          capture_output=True, text=True)


def findings(root, files):
    done = check(root, files)
    assert done.returncode == (1 if done.stdout else 0), done.stderr
    return done.stdout.splitlines()


def test_a_tree_that_keeps_the_rules(tmp_path):
    assert findings(tmp_path, {
        LIBRARY + "arch/x86_64/cpu.S": "",
        LIBRARY + "arch/x86_64/cpu.h": '#define PAUSE __asm__("pause")\n#define SP REG_RSP\n',
        LIBRARY + "base/os.h": including("libclosurex/snapshot.h"),
        LIBRARY + "base/os.c": function("os"),
        LIBRARY + "snapshot.h": including("libclosurex/arch/x86_64/cpu.h") + "void take(void);",
        LIBRARY + "memory/pages.h": including("libclosurex/base/os.h") + "#include <stdio.h>\n"
        + "/*\n" + including("libclosurex/snapshot/run.c") + "*/",
        LIBRARY + "snapshot/run.c": including("libclosurex/memory/pages.h")
        + function("take", "os"),
        RUNTIME + "fuzzer.h": including("libclosurex/snapshot.h") + "void answer(void);",
        RUNTIME + "afl/wire.c": function("answer"),
        RUNTIME + "server/loop.c": function("loop", "take", "os", "answer"),
        "afl-plugin/wrapper/main.c": function("os", "loop"),
    }) == []


@pytest.mark.parametrize("user, used, objection", [
    (LIBRARY + "core/a.h", LIBRARY + "policy/b.h", "policy is above core"),
    (LIBRARY + "memory/a.h", LIBRARY + "process/b.h", "memory and process may not use each other"),
    (LIBRARY + "snapshot.h", LIBRARY + "core/b.h", "core is above snapshot.h"),
    (LIBRARY + "snapshot/a.h", RUNTIME + "fuzzer.h", "libclosurex may not use afl-plugin/runtime"),
    (RUNTIME + "afl/a.h", LIBRARY + "base/b.h", "only snapshot.h of libclosurex is public"),
    (RUNTIME + "afl/a.h", RUNTIME + "server/b.h", "afl and server share only fuzzer.h"),
    ("afl-plugin/cli/common/a.h", "afl-plugin/cli/verify/b.h", "verify is above common"),
])
def test_forbidden_include(tmp_path, user, used, objection):
    assert findings(tmp_path, {user: "/* a\n comment */\n" + including(used), used: ""}) == \
        [f"{user}:3: includes {used}, but {objection}"]


@pytest.mark.parametrize("line", ['#include "../policy/b.h"', "# include <libclosurex/policy/b.h>"])
def test_other_spellings_of_an_include(tmp_path, line):
    assert len(findings(tmp_path, {LIBRARY + "core/a.h": line, LIBRARY + "policy/b.h": ""})) == 1


@pytest.mark.parametrize("user, used, objection", [
    (LIBRARY + "core/a.c", LIBRARY + "snapshot/b.c", "snapshot is above core"),
    (LIBRARY + "memory/a.c", LIBRARY + "process/b.c", "memory and process may not use each other"),
    (LIBRARY + "snapshot/a.c", RUNTIME + "afl/b.c", "libclosurex may not use afl-plugin/runtime"),
    (RUNTIME + "afl/a.c", LIBRARY + "core/b.c", "only snapshot.h of libclosurex is public"),
    (RUNTIME + "afl/a.c", RUNTIME + "server/b.c", "afl and server share only fuzzer.h"),
])
def test_forbidden_call_without_an_include(tmp_path, user, used, objection):
    files = {user: function("a", "b"), used: function("b"), LIBRARY + "snapshot.h": "// b"}
    assert findings(tmp_path, files) == [f"{user}: uses b of {used}, but {objection}"]


def test_public_function_cannot_be_called_from_below(tmp_path):
    found, = findings(tmp_path, {LIBRARY + "snapshot.h": "void b(void);",
                                 LIBRARY + "core/a.c": function("a", "b"),
                                 LIBRARY + "snapshot/b.c": function("b")})
    assert found.endswith("snapshot is above core")


@pytest.mark.parametrize("folder", [LIBRARY + "core", "afl-plugin/cli/status", "afl-plugin/loader"])
def test_cycle_through_functions_and_a_variable(tmp_path, folder):
    assert findings(tmp_path, {f"{folder}/a.c": "int count;" + function("a", "b"),
                               f"{folder}/b.c": function("b", "c"),
                               f"{folder}/c.c": "extern int count; void c(void) { count++; }",
                               f"{folder}/d.c": function("d", "a")}) == [
        f"{folder}/a.c: a call cycle joins 3 files (a.c, b.c, c.c); the shortest is:",
        f"    {folder}/a.c uses b of {folder}/b.c",
        f"    {folder}/b.c uses c of {folder}/c.c",
        f"    {folder}/c.c uses count of {folder}/a.c"]


def test_cpu_code_outside_arch(tmp_path):
    specific = ['void f(void) { __asm__("pause"); }', 'asm(".text");', '#define P() __asm__("hlt")',
                'void g(int x) { if (x) __asm__("pause"); }', 'register long r __asm__("r10");',
                'void h(void) { g(1); __asm__ volatile("rep movsb" : : : "memory"); }',
                "int i = REG_RIP;", "int a = AUDIT_ARCH_X86_64;", "#include <immintrin.h>",
                "long t = __builtin_ia32_rdtsc();", "int m = _mm256_movemask_epi8(v);"]
    portable = ['void real(void) __asm__("real_clock");', "// REG_RIP", 'char *s = "asm(REG_RIP)";',
                "#define N(name) void linked_##name(void) __asm__(#name);",
                'void b(void) { __asm__ volatile("" ::: "memory"); }', "int f = REG_EXTENDED;"]
    found = findings(tmp_path, {LIBRARY + "base/a.h": "\n".join(specific + portable),
                                RUNTIME + "afl/b.S": ""})
    assert all(line.endswith(" belongs in libclosurex/arch") for line in found)
    assert [line.split(": ")[0] for line in found] == \
        [RUNTIME + "afl/b.S", *(f"{LIBRARY}base/a.h:{n + 1}" for n in range(len(specific)))]


def test_file_in_no_layer(tmp_path):
    assert findings(tmp_path, {LIBRARY + "stray.h": ""}) == \
        ["libclosurex/stray.h: is in no layer of libclosurex"]


@pytest.mark.parametrize("rules, said", [
    (RULES, "builds the objects first"),
    (RULES.replace("\nlayers", "\nlayer"), "cannot read the rules"),
    (RULES + "[parts.gone]", "gone, which is not a folder"),
], ids=["no-object", "misspelt-key", "no-folder"])
def test_what_cannot_be_checked_does_not_pass(tmp_path, rules, said):
    done = check(tmp_path, {LIBRARY + "core/a.c": ""}, rules, compile=False)
    assert done.returncode == 2 and said in done.stderr
